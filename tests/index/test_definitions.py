from pathlib import PurePath

import pytest

from lsp_agent.index.grammars import language_of, parse_source
from lsp_agent.index.parsing.definitions import definitions
from lsp_agent.index.parsing.mentions import mentions

DEFINED = {
    "py": (
        """
import os
LIMIT: int = 1
a, (b, _) = c = 1, (2, 3)
os.x = 1
type Pair[T] = tuple[T, T]
@cache
class Cart:
    size = 0
    def __init__(self):
        self.items = []
        local = 1
    async def total(self):
        def inner(): pass
if a:
    twice = lambda x: x
""",
        "constant LIMIT, variable a, variable b, variable c, type Pair, class Cart, field Cart.size, "
        "method Cart.__init__, field Cart.items, method Cart.total, function Cart.total.inner, function twice",
    ),
    "js": (
        """
const fs = require("fs"), { a, b: [c], d = 1 } = fs;
export const go = async () => { let local = 1; };
export default class Cart { #size = 0; static make() {} press = () => {} }
function* each() {}
Cart.prototype.total = function () {};
exports.LIMIT = 3;
module.exports = { open() {}, shut: () => {}, plain: 1 };
(function () { function hidden() {} })();
for (let i = 0; i < 1; i++) {}
""",
        "variable a, variable c, variable d, function go, class Cart, field Cart.#size, method Cart.make, "
        "method Cart.press, function each, method Cart.total, constant LIMIT, method open, function shut, "
        "function hidden",
    ),
    "ts": (
        """
export enum Colour { Red, Green = 2 }
interface Shape { side: number; area(): number }
export type Id = string;
declare function log(x: { deep: string }): void;
namespace Geo { export abstract class Base { abstract run(): void; private n = 1; constructor(private p: number) {} } }
""",
        "enum Colour, member Colour.Red, member Colour.Green, interface Shape, field Shape.side, method Shape.area, "
        "type Id, function log, namespace Geo, class Geo.Base, method Geo.Base.run, field Geo.Base.n, "
        "method Geo.Base.constructor, field Geo.Base.p",
    ),
    "tsx": ("export const App = memo(() => <b />);\nfunction Row<T>() {}", "variable App, function Row"),
    "go": (
        """package p
const (
    A, B = 1, 2
)
var count int
type Cart[T any] struct { size int }
type Sized interface { Size() int }
type Id = string
func (c *Cart[T]) Total() { var local int }
func New() {}
""",
        "constant A, constant B, variable count, struct Cart, field Cart.size, interface Sized, method Sized.Size, "
        "type Id, method Cart.Total, function New",
    ),
    "rs": (
        """
const MAX: u8 = 1;
pub struct Cart<T> { size: T }
enum Colour { Red, Rgb(u8) }
trait Sized { type Unit; fn size(&self); }
impl<T> Sized for &Cart<T> { fn size(&self) { let local = 1; } }
macro_rules! twice { () => {} }
mod inner { pub type Id = u8; pub fn go() {} }
""",
        "constant MAX, struct Cart, field Cart.size, enum Colour, member Colour.Red, member Colour.Rgb, trait Sized, "
        "type Sized.Unit, method Sized.size, method Cart.size, macro twice, namespace inner, type inner.Id, "
        "function inner.go",
    ),
    "java": (
        """
class Cart { static final int A = 1, B = 2; Cart(int n) {} int total(int p) { int local; } enum Colour { RED } }
interface Sized { int MAX = 1; int size(); }
record Point(int x) {}
@interface Marked {}
""",
        "class Cart, field Cart.A, field Cart.B, constructor Cart.Cart, method Cart.total, enum Cart.Colour, "
        "member Cart.Colour.RED, interface Sized, constant Sized.MAX, method Sized.size, class Point, field Point.x, "
        "interface Marked",
    ),
    "c": (
        """
#define MAX 1
#define TWICE(x) x
typedef struct node { struct node *next; int (*visit)(int); } *List;
enum { RED };
static int count = 0, table[3];
char *name(int p);
int main(void) { int local; }
""",
        "macro MAX, macro TWICE, type List, struct node, field node.next, field node.visit, member RED, "
        "variable count, variable table, function name, function main",
    ),
    "cpp": (
        """
namespace shop {
template <class T> class Cart { Cart(); ~Cart() {} int operator+(int); T size; };
using Id = int;
enum class Colour { Red };
class SHOP_API Till : Base { void open(); };
template <class T> int& Cart<T>::total() { std::string local(1); }
}
""",
        "namespace shop, class shop.Cart, method shop.Cart.Cart, method shop.Cart.~Cart, method shop.Cart.operator+, "
        "field shop.Cart.size, type shop.Id, enum shop.Colour, member shop.Colour.Red, class shop.Till, "
        "method shop.Till.open, method shop.Cart.total",
    ),
}


def language(suffix):
    return language_of(PurePath(f"a.{suffix}"))


@pytest.mark.parametrize("suffix", DEFINED)
def test_every_kind_of_definition_is_found(suffix):
    source, expected = DEFINED[suffix]
    assert ", ".join(f"{d.kind} {d.qualified}" for d in definitions(language(suffix), source.encode())) == expected


def test_a_signature_is_one_line_without_comments():
    source = b'@cache\ndef f(\n    a,  # first\n    b="#",\n) -> int:  # why\n    pass\n'
    assert definitions("python", source)[0].signature == 'def f(a, b="#") -> int'


@pytest.mark.parametrize(
    ("suffix", "code", "prose"),
    [
        (
            "py",
            ['f"{it!r}"', "a.it", "f(it=1)", 'x: "list[it]"', "from m import it"],
            ['"{it}"', 'f"{{it}} it"', "# it", "its", "éit", 'x: Literal["it"]'],
        ),
        ("js", ["`${it}`;", "x = { it };", "<it.A />;"], ["`it`;", "/it/;", "<b>it</b>;", "$it;", "/* it */"]),
        ("ts", ["let a: it;", "type A = `${it}`;"], ["let a: 'it';"]),
        ("go", ["var a it", "var b = it.X"], ["var c = `it`", "// it"]),
        (
            "rs",
            ['println!("{it:?}");', "vec![it];", 'm!(format!("{it}"));'],
            ['println!("{{it}} it");', 'const A: S = "{it}";', "/// it"],
        ),
        ("java", ["@it class A {}", "class B extends it {}"], ['class C { String s = "it"; }', "/** it */"]),
        ("c", ["#define A it(1)", "struct it *p;"], ['#define B "it" // it', "#include <it.h>"]),
        ("cpp", ["it::A a;", "B<it> b;"], ['auto s = R"(it)";']),
    ],
)
def test_only_code_mentions_a_name(suffix, code, prose):
    source = "\n".join([*code, *prose, ""]).encode()
    found = mentions("it", source, parse_source(language(suffix), source).root_node)
    assert [each.row for each in found] == list(range(len(code)))


def test_a_letter_split_between_two_slices_of_a_large_file_is_read_whole():
    for padding in range(3):
        names = [f"{'語' * 50}{number}" for number in range(600)]
        source = "\n" * padding + "".join(f"{name} = 1\n" for name in names)
        assert [each.name for each in definitions("python", source.encode())] == names
