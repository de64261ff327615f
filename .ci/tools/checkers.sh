# Checkers and formatters that projects bring themselves. Clippy and rustfmt come with Rust, shellcheck with Helix.
checkers="$TOOLS/checkers"
[ -x "$checkers/node_modules/.bin/oxlint" ] || npm install --silent --prefix "$checkers" \
  eslint@9 prettier@3 @biomejs/biome@2 oxlint@1 oxfmt vue-tsc@3 vue@3 svelte-check@4 svelte@5 typescript@5
if [ ! -x "$checkers/python/bin/flake8" ]; then
  python3 -m venv "$checkers/python"
  "$checkers/python/bin/pip" install -q flake8 black isort
fi
mkdir -p "$checkers/bin" # these alone, so that their Python and TypeScript stay off PATH
ln -sf "$checkers"/python/bin/{flake8,black,isort} "$checkers/bin"
ln -sf "$checkers"/node_modules/.bin/{eslint,prettier,biome,oxlint,oxfmt,vue-tsc,svelte-check} "$checkers/bin"
PATH="$PATH:$checkers/bin"
command -v javac >/dev/null || conda_tools java openjdk
command -v ctest >/dev/null || conda_tools cmake cmake make
