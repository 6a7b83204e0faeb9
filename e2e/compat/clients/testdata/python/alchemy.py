"""SQLAlchemy creates, queries and reflects a schema, and Alembic compares and migrates it."""

import enum
import sys
from datetime import date
from pprint import pformat

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql as pg
from sqlalchemy.schema import CreateIndex, CreateTable
from steps import finish, show, step


class Base(orm.DeclarativeBase):
    pass


class Genre(enum.Enum):
    novel = 1
    poetry = 2


class Author(Base):
    __tablename__ = "author"
    __table_args__ = (sa.CheckConstraint("name <> ''", name="named"), {"comment": "who writes"})
    id = sa.Column(sa.Integer, primary_key=True)
    name = sa.Column(sa.String(50), nullable=False, unique=True, comment="in full")
    born = sa.Column(sa.Date)
    country = sa.Column(sa.String(2, collation="C"), server_default="GB")
    active = sa.Column(sa.Boolean, server_default=sa.true())
    token = sa.Column(sa.Uuid, server_default=sa.func.gen_random_uuid())
    books = orm.relationship("Book", back_populates="author", order_by="Book.id")


class Book(Base):
    __tablename__ = "book"
    id = sa.Column(sa.BigInteger, sa.Identity(start=10), primary_key=True)
    author_id = sa.Column(sa.ForeignKey("author.id", ondelete="CASCADE", deferrable=True), index=True)
    title = sa.Column(sa.Text, nullable=False)
    genre = sa.Column(sa.Enum(Genre), server_default="novel")
    price = sa.Column(sa.Numeric(8, 2), server_default="0")
    doubled = sa.Column(sa.Numeric, sa.Computed("price * 2", persisted=True))
    tags = sa.Column(pg.ARRAY(sa.String(10)), server_default="{}")
    details = sa.Column(pg.JSONB)
    added = sa.Column(sa.DateTime(timezone=True), server_default=sa.func.now())
    pages = sa.Column(pg.DOMAIN("page_count", sa.Integer, check="VALUE > 0"))
    author = orm.relationship(Author, back_populates="books")
    __table_args__ = (
        sa.UniqueConstraint("author_id", "title"),
        sa.CheckConstraint("price >= 0 AND title NOT IN ('a', 'b')", name="sound"),
        sa.Index("by_title", sa.func.lower(title), price.desc(), postgresql_where=price > 5, postgresql_include=["genre"]),
        sa.Index("by_prefix", title, postgresql_ops={"title": "text_pattern_ops"}),
        sa.Index("by_details", details, postgresql_using="gin"),
    )


engine = sa.create_engine(sys.argv[1].replace("postgres:", "postgresql+psycopg:", 1))

with step("create"):
    Base.metadata.create_all(engine)
    Base.metadata.create_all(engine)
    with engine.begin() as conn:
        conn.exec_driver_sql("CREATE VIEW cheap AS SELECT id, title FROM book WHERE price < 5")
        conn.exec_driver_sql("CREATE MATERIALIZED VIEW totals AS SELECT author_id, count(*) FROM book GROUP BY author_id")

with step("query"), orm.Session(engine) as session, session.begin():
    books = [Book(title=f"Book {n}", price=n, tags=["x", str(n)], details={"n": n, "in": {"print": True}}) for n in range(8)]
    session.add_all([Author(name="Ann", born=date(1900, 1, 2), books=books), Author(name="Bo")])
    session.flush()
    upsert = pg.insert(Author).values(name="Bo", country="SE")
    session.execute(upsert.on_conflict_do_update(index_elements=["name"], set_={"country": upsert.excluded.country}))
    ranked = sa.select(Book.title, sa.func.rank().over(order_by=Book.price.desc()).label("place")).cte()
    for query in (
        sa.select(Author.name, Author.country, sa.func.count(Book.id)).outerjoin(Book).group_by(Author.id).order_by(Author.id),
        sa.select(ranked).where(ranked.c.place <= 2).order_by(ranked.c.place),
        sa.select(Book.doubled, Book.genre).where(Book.details["n"].as_integer() == 3, Book.tags.contains(["x"])),
        sa.select(Book.id).where(Book.details[("in", "print")].astext == "true", Book.title.ilike("%K 1")).with_for_update(),
        sa.select(Author.name).where(~Author.books.any()),
    ):
        print(session.execute(query).all())
    print([len(a.books) for a in session.scalars(sa.select(Author).options(orm.selectinload(Author.books)).order_by(Author.id))])


def describe() -> None:
    inspector = sa.inspect(engine)
    for what in ("schema_names", "table_names", "view_names", "materialized_view_names", "sequence_names", "temp_table_names"):
        show(what, lambda: sorted(getattr(inspector, "get_" + what)()))
    for what in ("enums", "domains"):
        show(what, lambda: getattr(inspector, "get_" + what)())
    for what in ("columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints", "check_constraints", "table_comment", "table_options"):
        for table in ("author", "book", "cheap", "totals"):
            with step(f"{what} of {table}"):
                found = getattr(inspector, "get_" + what)(table)
                for item in found if isinstance(found, list) else [found]:
                    print(pformat(item, width=1000))
    show("view", lambda: inspector.get_view_definition("cheap"))


describe()

with step("reflect"):
    reflected = sa.MetaData()
    reflected.reflect(engine)
    for table in reflected.sorted_tables:
        print(*sorted(line.strip(" ,\t") for line in str(CreateTable(table).compile(engine)).splitlines()), sep="\n")
        print(*sorted(str(CreateIndex(index).compile(engine)) for index in table.indexes), sep="\n")

with step("Alembic finds nothing to change"), engine.connect() as conn:
    changes = compare_metadata(MigrationContext.configure(conn, opts={"compare_server_default": True}), Base.metadata)
    assert not changes, changes

with step("Alembic migrates"), engine.begin() as conn:
    op = Operations(MigrationContext.configure(conn))
    op.add_column("author", sa.Column("rank", sa.String(5), nullable=False, server_default="1"))
    op.alter_column("author", "rank", server_default=None)
    op.alter_column("author", "rank", type_=sa.Integer, postgresql_using="rank::integer", new_column_name="place", comment="from 1")
    op.create_check_constraint("placed", "author", sa.column("place").between(1, 100))
    op.drop_constraint("book_author_id_fkey", "book")
    op.create_foreign_key(None, "book", "author", ["author_id"], ["id"], ondelete="SET NULL")
    op.drop_index("by_prefix")
    op.drop_column("book", "doubled")
    op.execute("ALTER TYPE genre ADD VALUE 'drama' BEFORE 'poetry'")

describe()

with step("drop"):
    with engine.begin() as conn:
        conn.exec_driver_sql("DROP VIEW cheap; DROP MATERIALIZED VIEW totals")
    Base.metadata.drop_all(engine)
    print(sa.inspect(engine).get_table_names())

finish()
