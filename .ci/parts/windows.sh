# A session with the daemon, and then the test suite, on Python for Windows under Wine. TESTS narrows the suite.
need wine wine64
conda_python win-64 win-64 'python>=3.14,<3.16' # the newer of the two that conda-forge offers
prefix=$KEPT/python-win-64
packages=$prefix/Lib/site-packages

export WINEPREFIX=$KEPT/wine WINEDEBUG=-all LC_ALL=C.UTF-8 WINEPATH="Z:$prefix/Library/bin"
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree=;mshtml=;winebus.sys=' # Wine's own C library lacks functions that NumPy calls
export NUMBA_CACHE_DIR='C:\kernels'
trap 'wineserver --kill || true' EXIT # of this prefix alone
mkdir -p "$WINEPREFIX"
wineserver --persistent &>/dev/null || true # or Windows would boot for every command
wine wineboot &>/dev/null
[[ -e $WINEPREFIX/complete ]] || { wine winecfg -v win10 && touch "$WINEPREFIX/complete"; }

# Under Wine, Python starts only if its standard streams are pipes or a terminal. The pipe's end is not awaited: a
# process whose parent was killed while Wine created it never runs, and holds the pipe open.
windows() { true | wine "$@" &> >(cat); }

# Three things that Wine 8 lacks: WMI, CopyFile2, and a library that the compiled releases of Hypothesis load.
rm -f "$prefix/DLLs/_wmi.pyd"
echo 'import _winapi; del _winapi.CopyFile2' >"$packages/wine.pth"
echo 'hypothesis<6.140' >limits.txt

version=$(windows "$prefix/python.exe" -c 'import sys; print(*sys.version_info[:2], sep=".", end="")')
echo "Python $version"
{ pins windows --extra test --constraints limits.txt && echo pip; } >pins.txt
uv pip sync --quiet --python-platform windows --python-version "$version" --target "$packages" pins.txt
windows "$prefix/python.exe" -m pip install --quiet --no-index --no-deps --no-compile --ignore-requires-python \
    --no-warn-script-location "Z:$WHEEL"
cp -r "$WORK/source" suite
fit_to_python "$version" "$packages"/{tracker,facewire_*} suite
export PYTHONUTF8=1 # the default from 3.15 on

# Some programs leave this behind, and a browser would then refuse the page's scripts.
windows reg add 'HKCR\.js' /v 'Content Type' /d text/plain /f >/dev/null
PYTHONPATH=suite uv run --quiet --no-project --with "$WHEEL" "$PARTS/windows_session.py" "$prefix/Scripts/facewire.exe"
env -u NUMBA_CACHE_DIR uvx --quiet --from "$WHEEL" facewire track demo --live -o linux.jsonl
python "$PARTS/same_faces.py" linux.jsonl windows.jsonl

cd suite
unset CI # so that a test which needs a Linux program skips
eval "set -- ${TESTS:-}"
windows "$prefix/python.exe" -m pytest -n0 --timeout=900 --tb=short "$@"
