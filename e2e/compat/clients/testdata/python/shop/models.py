import uuid

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower, Now


class Tag(models.Model):
    name = models.SlugField(unique=True, db_comment="short")

    class Meta:
        db_table_comment = "labels"


class Product(models.Model):
    name = models.CharField(max_length=50, db_index=True)
    code = models.CharField(max_length=10, db_collation="C", db_default="none")
    about = models.TextField(blank=True)
    price = models.DecimalField(max_digits=8, decimal_places=2)
    stock = models.PositiveIntegerField(default=0)
    worth = models.GeneratedField(expression=F("price") * F("stock"), output_field=models.DecimalField(max_digits=12, decimal_places=2), db_persist=True)
    details = models.JSONField(default=dict)
    sizes = ArrayField(models.IntegerField(), default=list)
    colors = ArrayField(models.CharField(max_length=10), default=list)
    tags = models.ManyToManyField(Tag)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(price__gte=0), name="priced"),
            models.UniqueConstraint(Lower("name"), condition=Q(stock__gt=0), name="one_in_stock"),
        ]
        indexes = [GinIndex(fields=["details"]), models.Index(fields=["-price", "name"], include=["stock"], name="by_price")]


class Sale(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    product = models.ForeignKey(Product, models.CASCADE)
    quantity = models.SmallIntegerField()
    at = models.DateTimeField(db_default=Now())
    took = models.DurationField(null=True)
    address = models.GenericIPAddressField(null=True)
    receipt = models.BinaryField(null=True)
