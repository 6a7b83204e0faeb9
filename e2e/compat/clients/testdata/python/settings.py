"""Django's settings: the applications of a new project, and one of our own."""

import os
from urllib.parse import urlsplit

server = urlsplit(os.environ["DATABASE_URL"])
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": server.hostname,
        "PORT": server.port,
        "USER": server.username,
        "NAME": server.path[1:],
    }
}
STOCK = "admin auth contenttypes sessions messages sites flatpages redirects postgres"
INSTALLED_APPS = [f"django.contrib.{name}" for name in STOCK.split()] + ["shop"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # for speed
ROOT_URLCONF = "shop.urls"
SECRET_KEY = "for tests"
SITE_ID = 1
STATIC_URL = "/static/"
TIME_ZONE = "Europe/Paris"
