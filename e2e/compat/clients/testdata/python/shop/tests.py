from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from io import StringIO

from django.contrib.auth.models import User
from django.contrib.postgres.aggregates import ArrayAgg, BoolAnd, JSONBAgg
from django.contrib.postgres.search import SearchHeadline, SearchQuery, SearchRank, SearchVector
from django.core.management import call_command
from django.db import IntegrityError, connection, models, transaction
from django.db.models import Avg, Count, Exists, F, OuterRef, Q, StdDev, StringAgg, Subquery, Sum, Value, Window
from django.db.models import functions as fn
from django.test import TestCase, TransactionTestCase
from django.test.utils import isolate_apps

from .models import Product, Sale, Tag

NEW_YEAR = datetime(2023, 12, 31, 23, 30, tzinfo=UTC)


class Queries(TestCase):
    @classmethod
    def setUpTestData(cls) -> None:
        cls.hat, cls.cap = Product.objects.bulk_create([
            Product(name="Hat", about="Keeps the rain off", price=10, stock=3, details={"size": {"cm": 58}, "uses": ["rain"], "x": None}, sizes=[1, 2, 3], colors=["red"]),
            Product(name="Cap_1", about="For running", price="2.50", details={"size": {"cm": 54}}, sizes=[3], colors=["red", "blue"]),
        ])
        cls.hat.tags.add(*Tag.objects.bulk_create([Tag(name="wool"), Tag(name="warm")]))
        for n in (1, 2, 3):
            Sale.objects.create(product=cls.hat, quantity=n, at=NEW_YEAR + timedelta(days=n - 1), took=timedelta(minutes=n), address="192.0.2.1")

    def test_lookups_that_find_the_hat(self) -> None:
        for lookup, value in {
            "name__iexact": "hat", "name__icontains": "AT", "name__startswith": "H", "name__iregex": r"^h\w+$", "name__in": ["Hat", "x"],
            "name__lt": "Hb", "price__range": (5, 20), "worth": 30, "tags__name": "wool", "about__search": "raining",
            "details__size__cm": 58, "details__size__cm__gt": 55, "details__uses__0": "rain", "details__contains": {"uses": ["rain"]},
            "details__has_key": "uses", "details__has_keys": ["size", "x"], "details__has_any_keys": ["x", "y"], "details__x": None,
            "details__uses__0__istartswith": "R", "details__size__cm__in": [58, 60], "details__uses__isnull": False,
            "sizes__contains": [1], "sizes__overlap": [2, 9], "sizes__len": 3, "sizes__1": 2, "sizes__0_2": [1, 2],
            "colors__contained_by": ["red"], "colors": ["red"], "sale__at__year": 2024, "sale__at__date": date(2024, 1, 1),
            "sale__at__week_day": 2, "sale__at__iso_year": 2024, "sale__at__time__lt": "01:00", "sale__took__gt": timedelta(0),
            "sale__address__startswith": "192.",
        }.items():
            with self.subTest(lookup), transaction.atomic():
                self.assertCountEqual(Product.objects.filter(name__gt="D").filter(**{lookup: value}).distinct(), [self.hat])
                if lookup != "name__lt":
                    self.assertNotIn(self.cap, Product.objects.filter(**{lookup: value}))

    def test_expressions(self) -> None:
        for expression, want in [
            (fn.Concat("name", Value("/"), "stock", output_field=models.TextField()), "Hat/3"),
            (fn.LPad(fn.Reverse(fn.Upper("name")), 5, Value("*")), "**TAH"),
            (fn.StrIndex("about", Value("rain")), 11),
            (fn.Length(fn.MD5("name")), 32),
            (fn.Round(F("price") / 3, 2), Decimal("3.33")),
            (fn.Greatest(fn.Mod("stock", 2), fn.Power("stock", 2), output_field=models.FloatField()), 9),
            (fn.Cast("price", models.CharField(max_length=4)), "10.0"),
            (fn.Collate("name", "C"), "Hat"),
            (fn.JSONObject(n="name", s=fn.JSONArray("stock", "code")), {"n": "Hat", "s": [3, "none"]}),
            (fn.TruncMonth(Value(NEW_YEAR)), NEW_YEAR - timedelta(minutes=30)),
            (Exists(Sale.objects.filter(product=OuterRef("pk"), at__lt=fn.Now() - F("took"))), True),
            (Subquery(Sale.objects.filter(product=OuterRef("pk")).order_by("-at").values("quantity")[:1]), 3),
            (Sum("sale__quantity", filter=Q(sale__quantity__gt=1), default=0), 5),
            (Avg("sale__took"), timedelta(minutes=2)),
            (StdDev("sale__quantity", sample=True), 1),
            (models.AnyValue("sale__address"), "192.0.2.1"),
            (ArrayAgg("tags__name", order_by="tags__name", distinct=True), ["warm", "wool"]),
            (JSONBAgg("sale__quantity", order_by="-sale__at"), [3, 2, 1]),
            (StringAgg("tags__name", Value("+"), order_by="-tags__name"), "wool+warm"),
            (BoolAnd(Q(sale__quantity__gt=1)), False),
            (SearchHeadline("about", SearchQuery("rains")), "Keeps the <b>rain</b> off"),
        ]:
            with self.subTest(repr(expression)), transaction.atomic():
                self.assertEqual(Product.objects.annotate(got=expression).get(pk=self.hat.pk).got, want)

    def test_shapes_of_query(self) -> None:
        running = Sale.objects.annotate(total=Window(Sum("quantity"), order_by="at")).filter(total__gt=1).order_by("at")
        self.assertEqual([sale.total for sale in running], [3, 6])
        self.assertEqual([p.n for p in Product.objects.annotate(n=Count("sale")).order_by("n")], [0, 3])
        self.assertEqual(Sale.objects.order_by("product", "-at").distinct("product").get().quantity, 3)
        self.assertEqual(list(Sale.objects.dates("at", "year")), [date(2024, 1, 1)])
        self.assertEqual(Product.objects.values("name").union(Tag.objects.values("name")).count(), 4)
        self.assertEqual(len(list(Sale.objects.select_related().select_for_update(of=["self"], skip_locked=True).iterator(2))), 3)
        rank = SearchRank(SearchVector("name", weight="A") + SearchVector("about"), SearchQuery("run -rain", search_type="websearch"))
        self.assertEqual(Product.objects.order_by(rank.desc(), "name").first(), self.cap)
        self.assertIn("Plan", Product.objects.explain(format="json"))

    def test_changes(self) -> None:
        self.hat.stock, self.cap.stock = 7, F("stock") + 1
        Product.objects.bulk_update([self.hat, self.cap], ["stock"])
        self.assertEqual(Product.objects.aggregate(Sum("worth")), {"worth__sum": Decimal("72.5")})
        Tag.objects.bulk_create([Tag(name="wool"), Tag(name="new")], update_conflicts=True, update_fields=["name"], unique_fields=["name"])
        self.assertFalse(Tag.objects.update_or_create(name="new")[1])
        for bad in ({"name": "HAT", "price": 1, "stock": 1}, {"name": "Free", "price": -1}):
            with self.assertRaises(IntegrityError), transaction.atomic():
                Product.objects.create(**bad)
        self.assertEqual(self.hat.delete()[0], 6)

    def test_admin(self) -> None:
        User.objects.create_superuser("ann", password="secret")
        self.assertTrue(self.client.login(username="ann", password="secret"))
        self.assertEqual(self.client.post("/admin/auth/group/add/", {"name": "staff", "permissions": [1, 2]}).status_code, 302)
        self.assertContains(self.client.get("/admin/auth/user/?q=AN&o=-1"), "1 user")
        self.assertContains(self.client.get("/admin/"), "staff")


class Schemas(TransactionTestCase):
    reset_sequences = True

    def test_foreign_keys_wait_for_the_commit(self) -> None:
        with transaction.atomic():
            Sale.objects.create(product_id=1, quantity=1)
            self.assertEqual(Product.objects.create(name="Late", price=1).pk, 1)
        with self.assertRaises(IntegrityError):
            Sale.objects.create(product_id=2, quantity=1)

    def test_sequences_are_reset(self) -> None:
        Tag.objects.create(pk=41, name="loaded")
        with connection.cursor() as cursor:
            cursor.execute(call_command("sqlsequencereset", "shop", no_color=True, stdout=StringIO()))
        self.assertEqual(Tag.objects.create(name="next").pk, 42)

    @isolate_apps("shop")
    def test_schema_editor(self) -> None:
        class Note(models.Model):
            id = models.AutoField(primary_key=True)
            text = models.CharField(max_length=10, null=True)

        def column(name: str, field: models.Field) -> models.Field:
            field.set_attributes_from_name(name)
            field.model = Note
            return field

        with connection.schema_editor() as editor:
            editor.create_model(Note)
        Note.objects.bulk_create([Note(text="12"), Note()])
        for name, fields in {
            "id": [models.BigAutoField(primary_key=True), models.IntegerField(primary_key=True), models.AutoField(primary_key=True)],
            "text": [
                models.CharField(max_length=20, default="0", db_index=True), models.TextField(unique=True, db_collation="C"),
                models.IntegerField(db_comment="a number"), models.PositiveIntegerField(db_default=5), models.IntegerField(db_column="n"),
            ],
        }.items():
            old = Note._meta.get_field(name)
            for new in fields:
                with connection.schema_editor() as editor:
                    editor.alter_field(Note, old, column(name, new), strict=True)
                old = new
        with connection.schema_editor() as editor:
            editor.add_field(Note, column("tag", models.ForeignKey(Tag, models.CASCADE, null=True, to_field="id")))
            editor.add_field(Note, column("seen", models.DateTimeField(default=NEW_YEAR)))
        with connection.schema_editor() as editor:
            editor.alter_db_table(Note, "shop_note", "shop_memo")
        with connection.cursor() as cursor:
            cursor.execute("SELECT n, seen FROM shop_memo ORDER BY id")
            self.assertEqual(cursor.fetchall(), [(12, NEW_YEAR), (0, NEW_YEAR)])
            found = connection.introspection.get_constraints(cursor, "shop_memo").values()
            self.assertEqual([c["foreign_key"] for c in found if c["foreign_key"]], [("shop_tag", "id")])
            cursor.execute("DROP TABLE shop_memo")
