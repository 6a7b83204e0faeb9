// pg-boss, with one instance for each URL: all install the schema at once, and then share the jobs.
import assert from 'node:assert'
import { setTimeout as sleep } from 'node:timers/promises'
import PgBoss from 'pg-boss'
import { print, step } from './steps.js'

const bosses = process.argv.slice(2).map((connectionString) => new PgBoss({ connectionString, max: 4, monitorStateIntervalSeconds: 1 }))
for (const boss of bosses) {
  boss.on('error', (error) => step('in the background', () => Promise.reject(error)))
}
await Promise.all(bosses.map((boss) => boss.start()))
const [first, second, third] = bosses

/** @param {() => Promise<boolean>} holds */
async function until(holds) {
  for (let tries = 0; !(await holds()); tries++) {
    assert(tries < 600, `never true: ${holds}`)
    await sleep(100)
  }
}

await step('each job is done once', async () => {
  const jobs = 300
  const done = /** @type {number[]} */ ([])
  await first.createQueue('mail')
  await second.insert(Array.from({ length: jobs }, (_, n) => ({ name: 'mail', data: { n } })))
  for (const boss of bosses) {
    await boss.work('mail', { batchSize: 25, pollingIntervalSeconds: 0.5 }, async (batch) => done.push(...batch.map((job) => job.data.n)))
  }
  await until(async () => (await third.getQueueSize('mail', { before: 'completed' })) === 0)
  assert.deepEqual(done.sort((a, b) => a - b), [...Array(jobs).keys()])
})

await step('retries and dead letters', async () => {
  await first.createQueue('dead')
  await first.createQueue('flaky', { retryLimit: 1, deadLetter: 'dead' })
  const id = await second.send('flaky', { doomed: true })
  for (const boss of [third, first]) {
    await boss.fail('flaky', (await boss.fetch('flaky'))[0].id, { why: 'no luck' })
    const { state, retryCount, output } = await second.getJobById('flaky', id)
    print(state, retryCount, output)
  }
  print((await third.fetch('dead')).map((job) => job.data))
})

await step('policies, priorities and delays', async () => {
  await first.createQueue('short', { policy: 'short' })
  print((await Promise.all(bosses.map((boss) => boss.send('short', {})))).filter(Boolean).length)
  await first.createQueue('ranked')
  const id = crypto.randomUUID()
  for (const [n, options] of [{}, { priority: 5 }, { startAfter: 3600 }, { id }, { id }].entries()) {
    print(Boolean(await second.send('ranked', { n }, options)))
  }
  const [job] = await third.fetch('ranked')
  print(job.data, await first.cancel('ranked', job.id).then((r) => r.affected), await second.resume('ranked', job.id).then((r) => r.affected))
})

await step('schedules and events', async () => {
  await first.schedule('ranked', '0 3 1 1 *', { yearly: true })
  print((await second.getSchedules()).map((s) => [s.name, s.cron, s.data]))
  await first.subscribe('signup', 'dead')
  await second.publish('signup', { who: 'Ann' })
  print((await third.fetch('dead')).map((job) => job.data))
})

await step('upkeep', async () => {
  await first.maintain()
  print((await second.countStates()).queues.mail)
  await third.purgeQueue('short')
  await first.deleteQueue('short')
  await second.clearStorage()
  print((await third.getQueues()).map((q) => q.name).sort())
})

await Promise.all(bosses.map((boss) => boss.stop()))
