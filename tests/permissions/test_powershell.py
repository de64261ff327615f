"""What the classifier says of PowerShell. No command here is run."""

import pytest

from lsp_agent.permissions.decide import Call

READS = r"""
Get-ChildItem -Recurse -Filter *.py | Select-Object -First 5 Name, Length
dir src; pwd
Get-Content .\src\a.py -TotalCount 20
gc -Path "src\a.py", a.txt | Measure-Object -Line
Select-String -Path src\*.py -Pattern 'def \w+' 2>$null
sls .env a.txt
Get-ChildItem -Recurse -Filter *.py | Select-String -Pattern TODO
Get-ChildItem src | Where-Object Name -like '*.py' | Sort-Object Length -Descending | Format-Table
cd src; Get-Content ..\a.txt
Test-Path .env
git status --short && git.exe log --oneline -5 2>&1
rg -n todo src
Write-Output 'a; Remove-Item b'
"""

ASKS = r"""
Get-Content .env
Get-Content .EN?
Get-Content *
Get-Content a.txt,.env
Select-String -Path .env -Pattern a
Select-String -Path:.env a
Get-ChildItem -Recurse -Force | Select-String password
Get-ChildItem | Get-Content
Get-ChildItem Env:
Get-Content ..\x
Get-Content ~\notes
Get-Content $file
Get-Content "$HOME\notes"
Get-Content a.txt > b.txt
Get-Content a.txt | Set-Content b.txt
Get-Content (Remove-Item a.txt)
Write-Output "$(Remove-Item a.txt)"
Write-Output a`␤; Remove-Item a.txt
Write-Output 'a’; Remove-Item a.txt; ‘b'
Get-ChildItem | ForEach-Object { Remove-Item $_ }
Get-ChildItem -OutVariable x
cd missing; Get-Content ..\x
& 'Remove-Item' a.txt
. .\script.ps1
sort /o a.txt
git commit -m x
git --% log
Remove-Item a.txt
"""


@pytest.fixture
def powershell(project, judge):
    project.write({"a.txt": "", "src/a.py": "", ".env": ""})
    return lambda line, *mode, **rules: judge(Call("PowerShell", subject=line, command=line), *mode, **rules)


def lines(text):
    return [line.replace("␤", "\n") for line in text.strip().split("\n")]


def test_common_reads_run_unasked(powershell):
    found = {line: powershell(line, "plan") for line in lines(READS)}
    assert {line: each.reason for line, each in found.items() if each.outcome != "allow"} == {}


def test_the_rest_asks_except_in_bypass(powershell):
    assert [line for line in lines(ASKS) if powershell(line).outcome != "ask"] == []
    assert [line for line in lines(ASKS) if powershell(line, "bypass").outcome != "allow"] == []


def test_an_allow_rule_covers_only_its_own_part(powershell):
    (rule,) = powershell("python -m pytest -q tests").rules
    assert rule == "PowerShell(python -m pytest *)"
    assert powershell(r"python -m pytest tests\a.py | Select-Object -Last 5", allow=(rule,)).outcome == "allow"
    for rest in ("; Remove-Item a.txt", " > out", " $(Remove-Item a.txt)", " .env"):
        assert powershell(f"python -m pytest{rest}", allow=(rule,)).outcome == "ask", rest
    assert powershell("Remove-Item a.txt", allow=powershell("Remove-Item a.txt").rules).outcome == "allow"
    assert powershell("make", allow=("Bash",)).outcome == "ask"


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("ls; GIT.exe push origin", "Bash(git push:*)"),
        ("if ($true) { git push }", "PowerShell(git push *)"),
        ("del a.txt", "PowerShell(Remove-Item *)"),
        ("invoke-webrequest example.invalid", "PowerShell(Invoke-WebRequest *)"),
        (r"type SRC\a.py", "Read(src)"),
        ("Set-Content a.txt x", "Edit(*.txt)"),
    ],
)
def test_deny_rules_hold_in_bypass(powershell, line, rule):
    assert powershell(line, "bypass", deny=(rule,)).outcome == "deny"


@pytest.mark.parametrize("line", ["Remove-Item -Recurse -Force ~", r"rd -r $HOME\*", r"ri C:\ -Recurse", "rm -rf /"])
def test_catastrophes_are_refused(powershell, line):
    assert powershell(line, "bypass").outcome == "deny"
