// Runs the steps of a scenario, and prints what each finds.
import { inspect } from 'node:util'

/** @param {...unknown} values */
export function print(...values) {
  console.log(values.map((v) => inspect(v, { depth: null, breakLength: Infinity })).join(' '))
}

/**
 * A step that fails does not hide those after it.
 * @param {string} name
 * @param {() => Promise<void>} run
 */
export async function step(name, run) {
  console.log('==', name)
  try {
    await run()
  } catch (error) {
    console.error(name, error)
    process.exitCode = 1
  }
}
