# Wine, with the Windows builds of Python, PowerShell and our dependencies. conda-forge has no Wine, so that is installed
# system-wide. The rest stays off PATH.
if ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-ld >/dev/null; then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get -qq update
  "${as_root[@]}" apt-get -qq install --no-install-recommends wine wine64 binutils-mingw-w64-x86-64
fi
(
  windows="$TOOLS/windows"
  CONDA_OVERRIDE_WIN=10 conda_tools windows --platform win-64 python=3.11 powershell=7.5
  rm -rf "${windows:?}/lib" # pip, laid out for Linux; Wine would confuse it with Lib

  if [ ! -x "$TOOLS/uv/bin/uv" ]; then # pip would read the dependencies' markers as Linux's
    python3 -m venv "$TOOLS/uv"
    "$TOOLS/uv/bin/pip" install -q -c requirements.lock uv
  fi
  install() {
    "$TOOLS/uv/bin/uv" pip install --quiet --target "$windows/Lib/site-packages" --only-binary :all: \
      --python-platform x86_64-pc-windows-msvc --python-version 3.11 --compile-bytecode \
      --python "$TOOLS/python3.11/bin/python" "$@"
  }
  # pywinpty 3 makes its pipes with a system call that Wine 8 lacks.
  install --override <(echo pywinpty==2.0.15) --constraint <(grep -v ^pywinpty requirements.lock) \
    --requirement pyproject.toml pytest hypothesis
  cp "$windows"/Lib/site-packages/bin/*.exe "$windows/Scripts"

  # Programs in Rust, such as ty and ruff, take random numbers from a library that Wine 8 lacks too.
  echo 'LIBRARY bcryptprimitives.dll EXPORTS ProcessPrng = advapi32.SystemFunction036' >"$windows/random.def"
  x86_64-w64-mingw32-ld --shared --entry 0 --output "$windows/bcryptprimitives.dll" "$windows/random.def"
)
