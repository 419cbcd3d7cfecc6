; Also the first half of the TypeScript and TSX queries, so it must suit all three grammars.

(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(method_definition name: (_) @name) @method

(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(variable_declarator name: (identifier) @name value: (class)) @class
(pair
  key: [(property_identifier) (string)] @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function

(assignment_expression
  left: (member_expression
    object: (member_expression object: (identifier) @owner property: (_) @_prototype)
    property: (_) @name)
  right: [(arrow_function) (function_expression) (generator_function)]
  (#eq? @_prototype "prototype")) @method
(assignment_expression
  left: (member_expression property: (_) @name)
  right: [(arrow_function) (function_expression) (generator_function)]
  (#not-eq? @name "exports")) @function
(assignment_expression
  left: (member_expression property: (_) @_exports)
  right: [(function_expression name: (_) @name) (generator_function name: (_) @name)]
  (#eq? @_exports "exports")) @function
(assignment_expression right: (class name: (_) @name)) @class

; The grammars name a class field's node differently.
(class_body (_ property: (_) @name value: [(arrow_function) (function_expression)]) @method)
(class_body (_ property: (_) @name) @field)

(program (lexical_declaration "const" (variable_declarator name: (identifier) @name) @constant))
(program
  [
    (lexical_declaration (variable_declarator name: (identifier) @name) @variable)
    (variable_declaration (variable_declarator name: (identifier) @name) @variable)
  ])
(export_statement
  (lexical_declaration "const" (variable_declarator name: (identifier) @name) @constant))
(export_statement declaration: (_ (variable_declarator name: (identifier) @name) @variable))

(import_statement source: (_) @import)
(export_statement source: (_) @import)
(call_expression function: (import) arguments: (arguments . (string) @import))
(call_expression
  function: (identifier) @_require
  arguments: (arguments . (string) @import)
  (#eq? @_require "require"))

(call_expression function: [(identifier) @call (member_expression property: (_) @call)])
(new_expression constructor: [(identifier) @call (member_expression property: (_) @call)])
; A JSX tag, matched by its shape because plain TypeScript has no such node.
(_ "<" . name: [(identifier) @call (member_expression property: (_) @call)]
  (#match? @call "^[A-Z]"))
