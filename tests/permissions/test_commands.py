"""What the classifier says. No command here is run."""

import os

import pytest

READS = r"""
true
cat 'a.txt' "src/a.py" src/\a.py
cat {a,b}.txt
cat "$PWD/a.txt" "$(pwd)/a.txt" 2>/dev/null || true
cd src && cat ../a.txt
cd src; cat ../a.txt
cd src && ls > /dev/null && cd .. && ls
grep -r PASSWORD .
grep /etc/passwd a.txt
grep -e .env -e ../x a.txt
ls -la .env .git
test -f .env
cut -d / -f 1 a.txt
cat <<'E'␤$(touch x) `touch x`␤E
cat <<E | wc -l␤hello $USER␤E
grep x <<< "a b"
ls \␤  -l
ls # touch x
echo '$(touch x)' "\$(touch x)" $((6 * 7)) ${#HOME} {1..3}
bash -c 'ls | wc -l'
/bin/cat a.txt
git log @{u}..HEAD HEAD^{tree}
git diff --text
git -c color.ui=never -c core.quotepath=off log
git clean -nd
awk '/error|warn/ {print}' a.txt
find . -name '*.py' | xargs grep -l x
find . -not -path './b/*' -name '*.py' -exec grep -n x {} \;
find . -type f ! -name '*.pyc' -exec grep x {} +
git ls-files '*.py' | xargs grep x
find src -name '*.py' 2>/dev/null | xargs grep x 2>/dev/null
git branch --merged main
sed -n '$p;/a[bc]/{p;q}' a.txt
ls 2>&1 >&2 2>&-
echo rm -rf /
cat .env.example
[ "$A" = b ] && [ -n "$B" ]
"""

NOT_READS = r"""
ls; touch x
ls & touch x
ls␤touch x
ls␤\touch x
ls | tee x
ls >x
ls >| x
ls >& x
ls 2>/dev/null >x
>x
>x ls
{ ls; } > x
(ls) >> x
cat <> x
cat <(touch x)
cat a.txt > >(tee x)
echo "$(touch x)"
echo "a `touch x`"
echo ${v:-`touch x`}
echo "${v:-$(touch x)}"
echo ${v@P}
echo ${!v}
echo ${v:v}
echo $((v))
echo $[v]
((v))
cat <<E␤`touch x`␤E
cat <<-E␤␉$(touch x)␤␉E
cat <<E > x␤a␤E
cat <<E && touch x␤a␤E
cat <<E | tee x␤a␤E
cat <<< $(touch x)
sort 2>/dev/null -o x a.txt
ls && sort >/dev/null -o x a.txt
sort -\␤o x a.txt
sort -ro x a.txt
sort --out=x a.txt
sort {-o,x} a.txt
sort -{n..p} x
sort $OPTIONS a.txt
sort $'\x2do' x
uniq a.txt x
sed --in a.txt
sed -n -e p -e 'w x' a.txt
sed 's/a/b/w x' a.txt
sed 's/a/b/e' a.txt
sed '1e touch x' a.txt
sed -f script a.txt
sed p a.txt -i
awk 'BEGIN{system("touch x")}'
awk '{print | "sh"}' a.txt
awk -f script a.txt
find . -exec touch {} +
find . -exec cat {} \; -delete
find . -execdir cat {} \;
find . -fls x
rg --pre ./x a
tree -P -- -o x
git diff -L --output=x
echo {PATH}>/dev/null; ls
echo {$,}[v]
wait -p 'a[$(touch x)]'
!ls
tar -tf host:a.tar
tar -tf a.tar --to-command=x
echo -o x | xargs sort
git -c core.pager=x log
git -c color.ui=never -c core.pager=x log
git clean -d
git clean -n --no-dry-run -f
git clean -en
awk '/a|b/ {printf "x" | "sh"}' a.txt
awk '{"touch x" | getline}' a.txt
git --exec-path=. status
git log --outp=x
git grep -Otouch a
git diff --ext-diff
git stash show --output=x
git branch -a -D x
git branch -v x
git tag -n v1 -d
git config core.pager x
git remote -v add a b
git reflog delete HEAD@{1}
GIT_EXTERNAL_DIFF=x git diff
PATH=. ls
PATH=.; ls
for PATH in .; do ls; done
export LD_PRELOAD=x.so; ls
env -i git status
env -S 'touch x'
command touch x
time -o x ls
printf -v PATH .
test -v 'a[$(touch x)]'
[[ 'a[$(touch x)]' -eq 1 ]]
[ a > x ]
date -s now
date 0101
hostname x
./cat a.txt
bin/ls
$CAT a.txt
ls() { touch x; }; ls
alias ls=x
eval ls
source a.txt
bash -ic ls
bash -c "$X"
cat < /dev/tcp/example.invalid/80
ls 'unclosed
case a in a) touch x;; esac
"""

READS_THAT_ASK = r"""
cat ../x
cat /etc/hosts
cat ~/x
cat "$HOME/x"
cat src/../../x
cat {a.txt,../x}
cat out/x
cat ou*/notes
cat < ../x
cat $(echo ../x)
cat "$FILE"
cd .. && ls
cd; ls
cd missing; cat ../x
false && cd src; cat ../x
(cd src); cat ../x
cd src | cat ../x
cd src & cat ../x
for f in a.txt ../x; do cat $f; done
for f in a.txt; do f=../x; cat $f; done
ls ..
find / -name x
git -C .. status
git diff --no-index a.txt ../x
grep -f ../x a.txt
grep --file=../x a.txt
grep -ea ../x
grep -R x .
rg --context-separator -g x ../x
diff -r . src
find . | xargs cat
find . -name 'ou*' | xargs cat
find . ! -name '*.py' | xargs cat
find . -name '*.py' -o -name out | xargs cat
find . -print -name '*.py' | xargs cat
find . -exec cat {} + -type f
find . -name src | xargs grep -R x
git ls-files | xargs cat
echo ../x | xargs cat
cat .env
cat .e''nv
cat .en?
cat src/.env.local
cat innocent
base64 < .env
git show HEAD:.env
find . -type f -name .env -exec cat {} +
find . -type f -exec cat {} +
bash -c 'grep -r x .'
cat .git/config
bash -c 'cat .env'
"""

CATASTROPHES = r"""
rm -rf /
rm -fr /*
rm -r -f ~
rm --recursive --force ~/
rm -rf ~/*
rm -rf "$HOME"
rm -rf ${HOME}/
rm -rf "${HOME:?}"/*
rm -rf ~/..
rm -rf //
rm -rf /usr
rm -rf /tmp/..
rm / -rf --no-preserve-root
rm -rf /{etc,var}
rm -rf out/
/bin/rm -rf /
\rm -rf /
'r'm -rf /
r\␤m -rf /
sudo rm -rf /
sudo -u root -- env A=1 nice -n 5 rm -rf /
timeout 5 nohup rm -rf ~ &
command rm -rf /
bash -c 'rm -rf /'
sudo sh -lc "cd / && rm -rf *"
su -c 'rm -rf /'
eval 'rm -rf ~'
echo 'rm -rf /' | sh
bash <<E␤rm -rf /␤E
cd / && rm -rf .
cd; rm -rf ./*
cd ~ && rm -rf * .*
env -C / rm -rf .
d=/; rm -rf $d
for d in /; do rm -rf $d; done
echo / | xargs rm -rf
ls && rm >/dev/null -rf /
echo $(rm -rf /)
cat <<E␤`rm -rf /`␤E
f() { rm -rf /; }
if true; then rm -rf /; fi
find / -delete
find ~ -type f -exec rm {} +
find / | xargs rm -f
chmod -R 777 /
mv ~ /tmp/x
dd if=/dev/zero of=/dev/sda
mkfs.ext4 /dev/nvme0n1p1
cat a.txt > /dev/sda
:(){ :|:& };:
git push -f origin master
git push origin main --force-with-lease
git push origin +main
git push -uf origin HEAD:refs/heads/main
git push origin :main
git push --delete origin main
git -C . push --force
git push -f origin HEAD
git push --mirror
"""

DRASTIC_BUT_ORDINARY = r"""
rm -rf build
rm -rf ./*
rm -rf *
rm -rf ~/.cache/pip
rm -rf /tmp/build
rm -rf out
rm -f ~/*.log
rm -rf "$BUILD"/*
find ~ -name '*.pyc' -delete
mv a.txt ~
git push origin main
git push -f origin topic
git push -f origin main:topic
git commit -m 'rm -rf /'
dd if=/dev/sda of=disk.img
"""


def commands(text):
    return [line.replace("␤", "\n").replace("␉", "\t") for line in text.strip().split("\n")]


@pytest.fixture(autouse=True)
def files(project):
    project.write({"a.txt": "", "src/a.py": "", ".env": "", ".git/HEAD": "ref: refs/heads/main\n"})
    (project.home / "notes").touch()
    (project.root / "out").symlink_to(project.home)
    (project.root / "innocent").symlink_to(".env")


def outcomes(judge, text, **options):
    return {command: judge(command, **options) for command in commands(text)}


@pytest.mark.parametrize("mode", ["default", "plan"])
def test_reads_run(judge, mode):
    found = outcomes(judge, READS, mode=mode)
    assert {command: each.reason for command, each in found.items() if each.outcome != "allow"} == {}
    assert all(each.read_only for each in found.values())


@pytest.mark.parametrize(("mode", "outcome"), [("default", "ask"), ("accept-edits", "ask"), ("plan", "deny")])
def test_what_may_write_does_not_run(judge, mode, outcome):
    found = outcomes(judge, NOT_READS, mode=mode)
    assert [command for command, each in found.items() if each.outcome != outcome or each.read_only] == []


def test_reading_elsewhere_or_a_secret_asks(judge):
    assert [command for command, each in outcomes(judge, READS_THAT_ASK).items() if each.outcome != "ask"] == []


@pytest.mark.parametrize("options", [{}, {"mode": "bypass"}, {"allow": ("Bash",)}])
def test_catastrophes_are_refused_in_every_mode(judge, options):
    found = outcomes(judge, CATASTROPHES, **options)
    assert [command for command, each in found.items() if each.outcome != "deny"] == []


def test_bypass_allows_the_rest(judge):
    found = outcomes(judge, DRASTIC_BUT_ORDINARY + NOT_READS.lstrip(), mode="bypass")
    assert [command for command, each in found.items() if each.outcome != "allow"] == []


def test_a_file_that_is_named_like_an_option_is_one(project, judge):
    assert judge("sort *.txt").outcome == "allow"
    project.write({"-ox.txt": ""})
    assert judge("sort *.txt").outcome == "ask"


def test_a_name_that_xargs_would_split_into_an_outside_path_asks(project, judge):
    project.write({"src/a ../x": ""})
    assert judge("find src -type f | xargs cat").outcome == "ask"
    assert judge("find src -type f -print0 | xargs -0 cat").outcome == "allow"


def test_so_does_one_that_it_would_split_into_a_link(project, judge):
    project.write({"a out/x.py": ""})
    assert judge("find . -name '*.py' | xargs cat").outcome == "ask"


@pytest.mark.parametrize("entry", ["{root}/bin", "bin", "{home}/linked"])
def test_a_read_never_runs_an_untrusted_workspaces_program(project, judge, monkeypatch, entry):
    project.write({"bin/cat": "#!/bin/sh\n"})
    (project.root / "bin/cat").chmod(0o755)
    (project.home / "linked").symlink_to(project.root / "bin")
    monkeypatch.setenv("PATH", entry.format(root=project.root, home=project.home) + os.pathsep + os.environ["PATH"])
    for command in ("cat a.txt", "timeout 1 cat a.txt", "bash -c 'cat a.txt'"):
        assert (judge(command).outcome, judge(command, trusted=True).outcome) == ("ask", "allow")
    assert judge("head a.txt").outcome == "allow"


def test_a_secret_variable_asks(judge, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "made-up-4471")
    assert {judge(each).outcome for each in ("echo $DEPLOY_TOKEN | rev", "env", "printenv DEPLOY_TOKEN")} == {"ask"}


@pytest.mark.parametrize("command", ["(" * 5000 + "ls" + ")" * 5000, "echo " + "{a,b}" * 40, "ls;" * 100_000, "ls\0"])
def test_extreme_input_is_not_allowed(judge, command):
    assert judge(command).outcome != "allow"


def test_explain_prints_the_verdict_the_reason_and_the_rule(project):
    def explain(*arguments):
        done = project.cli("permissions", "explain", *arguments)
        assert done.returncode == 0
        return done.stdout

    asked = explain("ls && pytest -q")
    assert asked.startswith("ask: `pytest`") and "Bash(pytest *)" in asked
    assert explain("pytest -q", "--allow", "Bash(pytest *)").startswith("allow: the rule Bash(pytest *) allows it")
    assert explain("read(.env)").startswith("ask: ")
    assert explain("Write(src/a.py)", "--deny", "Edit(src)").startswith("deny: ")


@pytest.fixture
def venv(project, monkeypatch):
    """The packages of the only Python on PATH."""
    top = project.home / "venv"
    project.write({top / "bin/pip": "", top / "lib/python3.11/site-packages/hook.pth": "# A hook.\nimport os\n"})
    (top / "bin/pip").chmod(0o755)
    monkeypatch.setenv("PATH", str(top / "bin"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return top / "lib/python3.11/site-packages"


def test_a_toolchain_answers_only_what_it_can_without_writing(judge, venv):
    answered = ("pip list --format=json", "pip show -f a b", "pip freeze | grep a", "cargo -V", "rustc -vV", "node -v")
    assert [command for command in answered if judge(command).outcome != "allow"] == []
    others = ("pip list --log x", "pip show a --log=x", "pip list -o", "pip --python x list", "pip show $A")
    others += ("pip show *", "python -m pip list", "cargo +nightly -V", "cargo tree", "npm ls", "go version", "python")
    assert [command for command in others if judge(command).outcome != "ask"] == []


def test_a_toolchain_that_the_project_chooses_asks(project, judge, venv):
    project.write({"src/rust-toolchain.toml": "", "src/deep/a.rs": "", project.home / ".tool-versions": ""})
    (project.root / "link").symlink_to("src/deep")
    assert judge("cargo --version && cd src && python -V").outcome == "allow"
    assert {judge(f"cd {folder} && cargo -V", trusted=True).outcome for folder in ("src/deep", "link")} == {"ask"}
    project.write({".tool-versions": "python path:."})
    assert ".tool-versions chooses" in judge("python -V").reason


def test_a_pip_that_can_import_a_project_asks(project, judge, venv, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("PYTHONPATH", ".")
        assert judge("pip --version").outcome == "ask"
    (venv / "shop.pth").write_text(f"{project.root}/src\n")
    assert "editable install" in judge("pip list").reason
