"""A whole Django application. Three of its views are slow, each in its own way."""

import os
import time

import django
from django.conf import settings

settings.configure(
    ROOT_URLCONF=__name__,
    SECRET_KEY="x" * 64,
    ALLOWED_HOSTS=["*"],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.common.CommonMiddleware",
    ],
    # Each worker loads this file, so each fills a database of its own.
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{os.getpid()}.db"}},
)
django.setup()

from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.db import connection, models  # noqa: E402
from django.http import HttpResponse  # noqa: E402
from django.urls import path  # noqa: E402


class Author(models.Model):
    name = models.TextField()

    class Meta:
        app_label = "blog"


class Post(models.Model):
    title = models.TextField()
    author = models.ForeignKey(Author, models.CASCADE)

    class Meta:
        app_label = "blog"


with connection.schema_editor() as editor:
    editor.create_model(Author)
    editor.create_model(Post)
Author.objects.bulk_create(Author(id=n, name=f"author {n}") for n in range(1, 51))
Post.objects.bulk_create(Post(title=f"post {n}", author_id=n) for n in range(1, 51))


def ping(request):
    return HttpResponse("ok")


def index(request):
    rows = []
    for post in Post.objects.all():
        rows.append(f"{post.title} by {post.author.name}")  # planted: a query for each post
    return HttpResponse("\n".join(rows))


def joined(request):
    rows = Post.objects.values_list("title", "author__name")
    return HttpResponse("\n".join(" by ".join(row) for row in rows))


def distinct(words):
    seen = []
    for word in words:
        if word not in seen:  # planted: a quadratic search
            seen.append(word)
    return seen


def tags(request):
    return HttpResponse(str(len(distinct([f"tag {n}" for n in range(600)]))))


def remote(request):
    time.sleep(0.005)  # planted: a slow upstream
    return HttpResponse("ok")


urlpatterns = [path(view.__name__, view) for view in (ping, index, joined, tags, remote)]
application = get_wsgi_application()
