// node-postgres: every type, prepared statements, batches and cancellation.
import assert from 'node:assert'
import { readFileSync } from 'node:fs'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import { print, step } from './steps.js'

const connectionString = process.argv[2]
const client = new pg.Client({ connectionString })
await client.connect()
await client.query(readFileSync('../types.sql', 'utf8'))

/**
 * Spells out the points that the driver reads as objects, and cannot write.
 * @param {any} v
 * @returns {unknown}
 */
const parameter = (v) => (Array.isArray(v) ? v.map(parameter) : v?.x === undefined ? v : `(${v.x},${v.y})`)

for (const [name, literals] of Object.entries(JSON.parse(readFileSync('../values.json', 'utf8')))) {
  await step(name, async () => {
    for (const [column, source] of [[name, `$1::text::${name}`], [`${name}[]`, `ARRAY[$1::text::${name}, NULL]`]]) {
      await client.query(`DROP TABLE IF EXISTS sample; CREATE TABLE sample (v ${column})`)
      for (const literal of [...literals, null]) {
        const [{ v }] = (await client.query(`SELECT ${source} AS v`, [literal])).rows
        const { rows, fields } = await client.query({ name: column, text: 'INSERT INTO sample VALUES ($1) RETURNING v, v::text AS text', values: [parameter(v)] })
        print(v, rows, fields[0].columnID, fields[0].dataTypeSize, fields[0].dataTypeModifier)
      }
    }
  })
}

await step('batches', async () => {
  const results = await client.query('CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1), (2); SELECT * FROM item')
  print(results.map((r) => [r.command, r.rowCount]))
  const pool = new pg.Pool({ connectionString, max: 4 })
  await Promise.all(Array.from({ length: 100 }, (_, n) => pool.query({ name: 'add', text: 'INSERT INTO item VALUES ($1)', values: [n + 3] })))
  await pool.end()
  await assert.rejects(client.query('INSERT INTO item VALUES (200); INSERT INTO item VALUES (1)'), { code: '23505', constraint: 'item_pkey' })
  print((await client.query({ text: 'SELECT id FROM item WHERE id = ANY($1) ORDER BY id', values: [[1, 2, 102, 200]], rows: 2 })).rows)
})

await step('notifications', async () => {
  await client.query('LISTEN news')
  const [[{ payload }]] = await Promise.all([once(client, 'notification'), client.query("NOTIFY news, 'here'")])
  print(payload)
})

await step('cancellation', async () => {
  const query = new pg.Query('SELECT pg_sleep(60)')
  client.query(query)
  const failure = once(query, 'error')
  let error
  // Each request is seen to its end, so that none is left to hit the next query.
  while (!error) {
    const canceler = new pg.Client({ connectionString })
    canceler.cancel(client, query)
    await once(canceler.connection, 'end')
    ;[error] = await Promise.race([failure, sleep(200, [])])
  }
  print(error.code, (await client.query("SELECT 'still here' AS answer")).rows)
})

await client.end()
