// Knex migrates up, queries, introspects and migrates down.
import connect from 'knex'
import { print, step } from './steps.js'

/** @type {Record<string, import('knex').Knex.Migration>} */
const migrations = {
  create: {
    up: (db) => db.schema
      .createTable('author', (t) => {
        t.increments()
        t.string('name', 50).notNullable().unique().comment('in full')
        t.enu('kind', ['poet', 'novelist']).defaultTo('poet')
        t.enu('mood', ['sad', 'happy'], { useNative: true, enumName: 'mood' })
        t.uuid('token').defaultTo(db.fn.uuid())
        t.timestamps(true, true)
      })
      .createTable('book', (t) => {
        t.bigIncrements()
        t.integer('author').references('author.id').onDelete('CASCADE').index()
        t.text('title').defaultTo('untitled')
        t.decimal('price', 8, 2).defaultTo(0).checkBetween([0, 100])
        t.integer('stock').defaultTo(1)
        t.float('weight').defaultTo(-1.5)
        t.boolean('sold').defaultTo(false)
        t.jsonb('details').defaultTo('{}')
        t.specificType('tags', 'text[]')
        t.binary('cover')
      }),
    down: (db) => db.schema.dropTable('book').dropTable('author').raw('DROP TYPE mood'),
  },
  alter: {
    up: (db) => db.schema
      .alterTable('book', (t) => {
        t.string('title', 80).notNullable().defaultTo('new').alter()
        t.renameColumn('sold', 'gone')
        t.unique(['author', 'title'], { deferrable: 'deferred' })
      })
      .createView('cheap', (v) => v.as(db('book').select('title').where('price', '<', 5))),
    down: (db) => db.schema.dropView('cheap').alterTable('book', (t) => t.dropUnique(['author', 'title'])),
  },
}

const migrationSource = {
  getMigrations: async () => Object.keys(migrations),
  getMigrationName: (/** @type {string} */ name) => name,
  getMigration: async (/** @type {string} */ name) => migrations[name],
}
const db = connect({ client: 'pg', connection: process.argv[2], migrations: { migrationSource } })

await step('migrate', async () => print(await db.migrate.latest(), await db.migrate.latest()))

await step('query', () => db.transaction(async (tx) => {
  const [{ id }] = await tx('author').insert([{ name: 'Ann' }, { name: 'Bo', mood: 'sad' }]).returning('id')
  await tx.batchInsert('book', [1, 2, 9].map((n) => ({ author: id, title: `Book ${n}`, price: n, details: { n }, tags: ['a'] })), 2)
  await tx('author').insert({ name: 'Bo', kind: 'novelist' }).onConflict('name').merge(['kind'])
  await tx.transaction((inner) => inner('author').insert({ name: 'Ann' })).catch((error) => print(error.code))
  print(await tx('author').leftJoin('book', 'book.author', 'author.id').select('name', 'kind').sum('price').groupBy('author.id').orderBy('name'))
  print(await tx('book').whereJsonSupersetOf('details', { n: 2 }).forUpdate().skipLocked().increment('price', 1).returning('price'))
  print(await tx.with('c', tx('cheap')).from('c').whereILike('title', 'BOOK%').orderBy('title', 'desc').limit(1).offset(1))
}))

await step('introspect', async () => {
  print(await db.schema.hasTable('book'), await db.schema.hasTable('none'), await db.schema.hasColumn('book', 'gone'))
  for (const table of ['author', 'book', 'cheap']) {
    Object.entries(await db(table).columnInfo()).sort().forEach((column) => print(column))
  }
})

await step('roll back', async () => print(await db.migrate.rollback(), await db.schema.hasTable('book')))
await db.destroy()
