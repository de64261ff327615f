# Real test runners, for the tests of the verdict's tests. Go and cargo come with the language servers.
runners="$TOOLS/test-runners"
[ -d "$runners/node_modules/.bin" ] || npm install --silent --prefix "$runners" vitest@4 jest@30 mocha@11 ava@6
if [ ! -x "$runners/django/bin/django-admin" ]; then
  python3 -m venv "$runners/django"
  "$runners/django/bin/pip" install -q django
fi
mkdir -p "$runners/bin"
ln -sf "$runners/django/bin/django-admin" "$runners/bin" # alone, so that its Python stays off PATH
PATH="$PATH:$runners/node_modules/.bin:$runners/bin"
