"""A blog in Django REST framework, for the generated tests to run against. BREAK names one fault to put in."""

import os
import tempfile

import django
from django.conf import settings

BREAK = os.environ.get("BREAK", "")
FOLDER = tempfile.TemporaryDirectory(dir=".")

settings.configure(
    SECRET_KEY="only for tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    USE_TZ=True,
    LOGGING_CONFIG=None,
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "rest_framework",
        "rest_framework.authtoken",
        "drf_spectacular",
        "django_filters",
        "__main__",
    ],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": f"{FOLDER.name}/blog.db",
            "OPTIONS": {
                "timeout": 30,
                "transaction_mode": "IMMEDIATE",
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF",
            },
        }
    },
    REST_FRAMEWORK={
        "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
        "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.TokenAuthentication"],
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
        "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.LimitOffsetPagination",
        "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
        "PAGE_SIZE": 10,
    },
    SPECTACULAR_SETTINGS={"TITLE": "Blog", "SERVE_INCLUDE_SCHEMA": False},
)
django.setup()

from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.validators import MaxValueValidator, MinValueValidator
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import include, path
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.utils import extend_schema
from rest_framework import filters, pagination, permissions, routers, serializers, viewsets
from rest_framework.authtoken.models import Token
from rest_framework.authtoken.views import obtain_auth_token
from rest_framework.decorators import action
from rest_framework.response import Response

# The definition is written first, so that it always describes the correct API.
fault = ""


class Record(models.Model):
    class Meta:
        abstract = True
        app_label = "__main__"
        ordering = ["-id"]


class Category(Record):
    name = models.CharField(max_length=40, unique=True)
    slug = models.SlugField(unique=True)


class Article(Record):
    owner = models.ForeignKey(User, on_delete=models.CASCADE)
    category = models.ForeignKey(Category, on_delete=models.PROTECT)
    title = models.CharField(max_length=200)
    body = models.TextField(blank=True)
    status = models.CharField(max_length=10, choices=[("draft", "Draft"), ("live", "Live")], default="draft")
    price = models.DecimalField(max_digits=6, decimal_places=2)
    contact = models.EmailField(blank=True)
    featured = models.BooleanField(default=False)
    publish_at = models.DateTimeField(null=True, blank=True)
    views = models.PositiveIntegerField(default=0)


class Comment(Record):
    article = models.ForeignKey(Article, on_delete=models.CASCADE)
    text = models.CharField(max_length=500)


class Bookmark(Record):
    user = models.ForeignKey(User, on_delete=models.CASCADE)
    article = models.ForeignKey(Article, on_delete=models.CASCADE)
    rating = models.IntegerField(validators=[MinValueValidator(1), MaxValueValidator(5)])
    pin = models.CharField(max_length=8, blank=True)


class CategorySerializer(serializers.ModelSerializer):
    class Meta:
        model = Category
        fields = "__all__"

    def get_fields(self):
        fields = super().get_fields()
        if fault == "duplicate-crashes":
            fields["name"] = serializers.CharField(max_length=40)
        if fault == "any-slug":
            fields["slug"] = serializers.CharField(max_length=50)
        return fields


class ArticleSerializer(serializers.ModelSerializer):
    owner = serializers.ReadOnlyField(source="owner.username")

    class Meta:
        model = Article
        fields = "__all__"
        read_only_fields = ["views"]

    def get_fields(self):
        fields = super().get_fields()
        changed = {
            "views-can-be-set": ("views", serializers.IntegerField(required=False)),
            "title-too-short": ("title", serializers.CharField(max_length=199)),
            "title-unbounded": ("title", serializers.CharField()),
            "title-optional": ("title", serializers.CharField(max_length=200, required=False)),
            "any-status": ("status", serializers.CharField(required=False)),
            "any-contact": ("contact", serializers.CharField(required=False, max_length=254)),
            "price-as-number": ("price", serializers.DecimalField(6, 2, coerce_to_string=False)),
        }
        return fields | dict([changed[fault]] if fault in changed else [])

    def create(self, data):
        if fault == "body-lost":
            data.pop("body", None)
        if fault == "ascii-only":
            data["title"] = data["title"].encode("ascii", "replace").decode()
        return super().create(data)

    def update(self, article, data):
        if fault == "patch-resets" and self.partial:
            data.setdefault("body", "")
        if fault == "false-ignored":
            data = {name: value for name, value in data.items() if value is not False}
        if fault == "update-unsaved":
            for name, value in data.items():
                setattr(article, name, value)
            return article
        return super().update(article, data)


class CommentSerializer(serializers.ModelSerializer):
    class Meta:
        model = Comment
        fields = "__all__"
        read_only_fields = ["article"]


class BookmarkSerializer(serializers.ModelSerializer):
    user = serializers.HiddenField(default=serializers.CurrentUserDefault())

    class Meta:
        model = Bookmark
        fields = "__all__"
        extra_kwargs = {"pin": {"write_only": True}}

    def get_fields(self):
        fields = super().get_fields()
        fields["pin"].write_only = fault != "pin-shown"
        if fault == "rating-zero":
            fields["rating"] = serializers.IntegerField(min_value=0, max_value=5)
        return fields


class IsOwnerOrReads(permissions.BasePermission):
    def has_object_permission(self, request, view, article):
        is_let_in = fault == "others-delete" and request.method == "DELETE"
        return request.method in permissions.SAFE_METHODS or article.owner == request.user or is_let_in


class Pages(pagination.PageNumberPagination):
    page_size_query_param = "page_size"

    def get_page_size(self, request):
        return self.page_size if fault == "page-size-ignored" else super().get_page_size(request)


class Categories(viewsets.ModelViewSet):
    queryset = Category.objects.all()
    serializer_class = CategorySerializer
    lookup_field = "slug"

    def get_permissions(self):
        return [] if fault == "no-token-needed" and self.action == "list" else super().get_permissions()

    def destroy(self, *args, **kwargs):
        if self.get_object().article_set.exists() and fault != "protected-crashes":
            return Response({"detail": "The category has articles."}, 409)
        return super().destroy(*args, **kwargs)


class Articles(viewsets.ModelViewSet):
    queryset = Article.objects.all()
    serializer_class = ArticleSerializer
    permission_classes = [permissions.IsAuthenticated, IsOwnerOrReads]
    pagination_class = Pages
    filter_backends = [DjangoFilterBackend, filters.SearchFilter]
    search_fields = ["title"]

    @property
    def filterset_fields(self):
        return ["status", "featured"] + ([] if fault == "filter-ignored" else ["category"])

    def perform_create(self, serializer):
        serializer.save(owner=self.request.user)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def publish(self, request, pk=None):
        article = self.get_object()
        article.status = "live"
        if fault != "publish-unsaved":
            article.save()
        return Response(self.get_serializer(article).data)


class Comments(viewsets.ModelViewSet):
    queryset = Comment.objects.none()
    serializer_class = CommentSerializer

    def article(self):
        return get_object_or_404(Article, pk=self.kwargs["article_id"])

    def get_queryset(self):
        return Comment.objects.all() if fault == "any-parent" else self.article().comment_set.all()

    def perform_create(self, serializer):
        serializer.save(article=self.article())

    def perform_destroy(self, comment):
        if fault != "delete-keeps":
            comment.delete()


class Bookmarks(viewsets.ModelViewSet):
    queryset = Bookmark.objects.none()
    serializer_class = BookmarkSerializer

    def get_queryset(self):
        is_open = (fault, self.action) in [("others-read", "retrieve"), ("others-list", "list")]
        if getattr(self, "swagger_fake_view", False) or is_open:
            return Bookmark.objects.all()
        return Bookmark.objects.filter(user=self.request.user)


MODELS = [Category, Article, Comment, Bookmark]
router = routers.SimpleRouter()
router.register("categories", Categories)
router.register("articles", Articles)
router.register(r"articles/(?P<article_id>\d+)/comments", Comments)
router.register("bookmarks", Bookmarks)
urlpatterns = [
    path("api/", include(router.urls)),
    path("api/api-token-auth/", obtain_auth_token),
    path("_state", lambda request: JsonResponse([list(model.objects.values()) for model in MODELS], safe=False)),
]

call_command("migrate", verbosity=0)
with connection.schema_editor() as editor:
    for model in MODELS:
        editor.create_model(model)
for name in ("alice", "bob"):
    Token.objects.create(user=User.objects.create_user(name, password="secret-pw"), key=f"{name}-token")
news = Category.objects.create(name="News", slug="news")
for number in range(14):
    Article.objects.create(owner_id=1, category=news, title=f"Old {number}", price=3)
with open("openapi.json", "wb") as file:
    file.write(OpenApiJsonRenderer().render(SchemaGenerator().get_schema(public=True)))
fault = BREAK

server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
server.set_app(get_wsgi_application())
print(f"http://127.0.0.1:{server.server_port} is ready", flush=True)
server.serve_forever()
