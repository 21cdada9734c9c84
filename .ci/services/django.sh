# Installs Django REST framework for the test that generates a suite from a real service's own definition.
django_env=${XDG_CACHE_HOME:-$HOME/.cache}/testpion/django
if [ ! -x "$django_env/bin/django-admin" ]; then
  python3 -m venv "$django_env"
  "$django_env/bin/pip" install -q djangorestframework drf-spectacular django-filter
fi
export TESTPION_TEST_DJANGO_PYTHON=$django_env/bin/python
