"""For each language, the nodes of its grammar that define a name, and the kind of thing that each defines."""


def _table(**kinds: str) -> dict[str, str]:
    return {node: kind for kind, nodes in kinds.items() for node in nodes.split()}


# A `scope` defines nothing, but is the container of what it holds.
_JAVASCRIPT = _table(
    function="function_declaration generator_function_declaration function_signature function_expression",
    method="method_definition method_signature abstract_method_signature",
    variable="variable_declarator assignment_expression",
    field="field_definition public_field_definition property_signature pair required_parameter optional_parameter",
    interface="interface_declaration",
    type="type_alias_declaration",
    enum="enum_declaration",
    member="enum_assignment",
    namespace="internal_module module",
) | {"class_declaration": "class", "abstract_class_declaration": "class"}

_C = _table(
    function="function_definition",
    variable="declaration",
    field="field_declaration",
    struct="struct_specifier union_specifier",
    enum="enum_specifier",
    member="enumerator",
    type="type_definition alias_declaration concept_definition",
    macro="preproc_def preproc_function_def",
    namespace="namespace_definition",
) | {"class_specifier": "class"}

KINDS = {
    "python": _table(function="function_definition", variable="assignment", type="type_alias_statement")
    | {"class_definition": "class"},
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "tsx": _JAVASCRIPT,
    "go": _table(
        function="function_declaration",
        method="method_declaration method_elem",
        type="type_spec type_alias",
        constant="const_spec",
        variable="var_spec",
        field="field_declaration",
    ),
    "rust": _table(
        function="function_item function_signature_item",
        struct="struct_item union_item",
        enum="enum_item",
        member="enum_variant",
        trait="trait_item",
        type="type_item associated_type",
        constant="const_item static_item",
        field="field_declaration",
        macro="macro_definition",
        namespace="mod_item",
        scope="impl_item",
    ),
    "java": _table(
        method="method_declaration annotation_type_element_declaration",
        constructor="constructor_declaration compact_constructor_declaration",
        interface="interface_declaration annotation_type_declaration",
        enum="enum_declaration",
        member="enum_constant",
        field="field_declaration formal_parameter",  # only a record's parameters are outside a function
        constant="constant_declaration",
    )
    | {"class_declaration": "class", "record_declaration": "class"},
    "c": _C,
    "cpp": _C,
}

CALLABLE = frozenset({"function", "method", "constructor"})
DATA = frozenset({"variable", "constant", "field", "member"})
TYPES = frozenset({"class", "struct", "interface", "trait", "enum", "type"})

# LSP's SymbolKind.
SYMBOL_KINDS = {
    "namespace": 3,
    "class": 5,
    "type": 5,
    "method": 6,
    "field": 8,
    "constructor": 9,
    "enum": 10,
    "interface": 11,
    "trait": 11,
    "function": 12,
    "macro": 12,
    "variable": 13,
    "constant": 14,
    "member": 22,
    "struct": 23,
}
