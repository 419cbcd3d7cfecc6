; Also the first half of the C++ query, so it must suit both grammars.
; A name sits inside one declarator for each `*`, `[]`, `()` or `=` around it.

(function_definition
  declarator: (_ declarator: [
    (identifier) @name
    (_ declarator: [(identifier) @name (_ declarator: [(identifier) @name (_ declarator: (identifier) @name)])])
    (parenthesized_declarator (pointer_declarator declarator: (function_declarator declarator: (identifier) @name)))
  ])
  ; An `else if` cut off by a preprocessor line parses as a function.
  (#not-eq? @name "if")) @function

(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro

(struct_specifier name: (type_identifier) @name body: (_)) @struct
(union_specifier name: (type_identifier) @name body: (_)) @struct
(enum_specifier name: (type_identifier) @name body: (_)) @enum
(enumerator name: (_) @name) @variant

(type_definition
  type: [(struct_specifier !name) (union_specifier !name)]
  declarator: (type_identifier) @name) @struct
(type_definition type: (enum_specifier !name) declarator: (type_identifier) @name) @enum
(type_definition
  declarator: [
    (type_identifier) @name
    (primitive_type) @name
    (_ declarator: [
      (type_identifier) @name
      (parenthesized_declarator [(type_identifier) @name (_ declarator: (type_identifier) @name)])
      (_ declarator: [(type_identifier) @name (parenthesized_declarator (_ declarator: (type_identifier) @name))])
    ])
  ]) @type

((field_declaration
  declarator: [
    (field_identifier) @name
    (function_declarator
      declarator: (parenthesized_declarator (_ declarator: [(field_identifier) @name (_ declarator: (field_identifier) @name)])))
    (_ !parameters declarator: [
      (field_identifier) @name
      (function_declarator declarator: (parenthesized_declarator (_ declarator: (field_identifier) @name)))
      (_ !parameters declarator: [(field_identifier) @name (_ !parameters declarator: (field_identifier) @name)])
    ])
  ]) @field
  (#not-match? @name "^__+(packed|cacheline_.*)$"))

; Locals match too, and are dropped later. Matching from the root would keep a state alive at every node.
((declaration
  declarator: [
    (identifier) @name
    (function_declarator declarator: (parenthesized_declarator (_ !parameters declarator: (identifier) @name)))
    (_ !parameters declarator: [
      (identifier) @name
      (function_declarator declarator: (parenthesized_declarator (_ !parameters declarator: (identifier) @name)))
      (_ !parameters declarator: [(identifier) @name (_ !parameters declarator: [(identifier) @name (_ declarator: (identifier) @name !parameters)])])
    ])
  ]) @variable
  (#not-match? @variable "^extern\\s")
  (#not-match? @name "^__+(read_mostly|ro_after_init|init[a-z]+|packed|visible|maybe_unused|cacheline_.*)$"))
; In `int x __read_mostly;` the parser takes one word for the name and the other for an error.
((declaration [
    (ERROR [(identifier) @name (array_declarator declarator: (identifier) @name)])
    (init_declarator (ERROR (identifier) @name))
    (pointer_declarator (ERROR (identifier) @name) . (identifier))
  ]) @variable
  (#match? @variable "^[^=(]*\\s__+(read_mostly|ro_after_init|init[a-z]+|maybe_unused|cacheline_)")
  (#not-match? @variable "^extern\\s")
  (#not-match? @name "^__"))

(preproc_include path: [(string_literal) (system_lib_string)] @import)

(call_expression function: [(identifier) @call (field_expression field: (field_identifier) @call)])
