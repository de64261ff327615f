"""The programs that are known, in their GNU and BSD forms."""

from lsp_agent.permissions.shell.usage import Usage


def _each(names: str, usage: Usage) -> dict[str, Usage]:
    return dict.fromkeys(names.split(), usage)


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


BUILTINS = _set(": true false echo printf pwd cd test [ [[ type command set exit export")
# No argument makes these do anything but print, so they may be given words that cannot be worked out.
PRINTERS = _set(": true false echo pwd exit basename dirname seq sleep tr expr uname whoami id groups nproc arch which")
PRINTERS |= _set("type uptime free tty locale getconf lscpu lsb_release sw_vers cal logname")
# No file name makes these do anything but read, so `find` and `xargs` may hand files to them.
TAKE_FOUND_FILES = _set("cat head tail wc grep egrep fgrep ls stat du md5sum sha1sum sha256sum shasum")
# They list an archive, given one of these and then the archive alone.
ARCHIVE_LISTERS = {"tar": r"-?[vzjJ]*t[vzjJ]*f", "unzip": "-l"}
# Their operands are changed, which lets `Edit` rules and the jail see those paths.
CHANGERS = _set("rm rmdir mv touch mkdir tee truncate chmod chown chgrp ln shred unlink")
COPIERS = _set("cp install rsync")

_INDIRECT = "--files0-from"
READERS = {
    **_each("cat tac rev nl fold fmt expand unexpand comm cmp od cksum sum", Usage()),
    **_each("head tail", Usage(texts="-n -c --lines --bytes")),
    **_each("md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum", Usage()),
    **_each("realpath readlink df", Usage("names")),
    **_each(
        "grep egrep fgrep",
        Usage(
            texts="-e -m -A -B -C -d -D --regexp --max-count --include --exclude --exclude-dir --label",
            files="-f --file --exclude-from",
            script="-e -f --regexp --file",
            recurses="-r -R -d --recursive --dereference-recursive --directories",
            follows="-R -S --dereference-recursive",
        ),
    ),
    "rg": Usage(
        texts="-e -g -t -T -m -A -B -C -M -r -j -d -E --regexp --glob --iglob --type --type-not --max-count --replace "
        "--context --after-context --before-context --max-depth --color --sort --type-add",
        files="-f --file --ignore-file",
        unsafe="--pre --hostname-bin -z --search-zip",
        switches="--ignore",
        script="-e -f --regexp --file --files --type-list",
        recurses="",
        follows="-L --follow",
    ),
    **_each(
        "fd fdfind",
        Usage(
            "names",
            texts="-e -t -d -E -S --extension --type --max-depth --exclude",
            files="--search-path --base-directory --ignore-file -C",
            unsafe="-x -X -l -L --exec --exec-batch --list-details --follow",
            script="",
        ),
    ),
    "ls": Usage("names", texts="--ignore --hide --color --sort --time-style", recurses="-R --recursive", follows="-L"),
    "tree": Usage("names", unsafe="-o -R -l -H --fromfile --fromtabfile --infofile --gitfile"),
    "stat": Usage("names", texts="-c --format --printf"),
    "du": Usage("names", texts="-d --max-depth --exclude", files="-X --exclude-from", unsafe=f"{_INDIRECT} -L"),
    "wc": Usage(unsafe=_INDIRECT),
    "file": Usage(unsafe="-C -f -m -M -z -Z -p --compile --files-from --magic-file --uncompress --preserve-date"),
    "cut": Usage(texts="-d -f -c -b --delimiter --fields --output-delimiter"),
    "paste": Usage(texts="-d --delimiters"),
    "join": Usage(texts="-t"),
    "column": Usage(texts="-s -c"),
    "sort": Usage(
        texts="-t -k -S --key --field-separator",
        files="--random-source",
        unsafe=f"-o -T --output --temporary-directory --compress-program {_INDIRECT}",
    ),
    "uniq": Usage(texts="-f -s -w", most=1),
    "diff": Usage(
        texts="-x -I -U -C -W -L --exclude --label",
        files="-X --exclude-from --from-file --to-file",
        unsafe="-l --paginate",
        recurses="",
        follows=None,
    ),
    "base64": Usage(texts="-w", unsafe="-o --output", most=1),
    "hexdump": Usage(texts="-n -s -e", files="-f"),
    "xxd": Usage(texts="-l -s -c -g", unsafe="-r", most=1),
    "strings": Usage(texts="-n", unsafe_operand="^@"),
    "zcat": Usage(),
    "jq": Usage(
        texts="--indent",
        unsafe="-f -L --from-file --library-path --run-tests",
        script="",
        unsafe_operand=r"""\b(?:import|include)\s*["#]|modulemeta|(?<![.\w"/])env\b|\$\s*ENV""",
    ),
    "yq": Usage(
        unsafe="-i -s -f -L --inplace --in-place --split-exp --split-exp-file --from-file --expression",
        unsafe_operand=r"load|eval\s*\(|system|import|include|(?<![.\w])(?:str)?env|ENV",
    ),
    "date": Usage(
        "text", texts="-d --date", files="-f -r --file --reference", unsafe="-s --set", unsafe_operand="^[^+]"
    ),
    "hostname": Usage("text", unsafe="-F -b --file --boot", most=0),
    "ps": Usage("text", texts="-o -p -u -C", unsafe="-E", unsafe_operand="^[a-zA-Z]*e"),  # these show environments
    "pgrep": Usage("text", files="-F --pidfile", unsafe="--signal"),
}
