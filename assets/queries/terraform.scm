(config_file
  (body
    (block
      . (identifier)
      . [(string_lit (template_literal) @owner) (identifier) @owner]
      . [(string_lit) (identifier)] @name
      . (block_start)) @resource))
(config_file
  (body (block . (identifier) . [(string_lit) (identifier)] @name . (block_start)) @resource))
(block
  . (identifier) @_block
  (body (attribute (identifier) @name) @variable)
  (#eq? @_block "locals"))

(block
  . (identifier) @_block
  (body (attribute (identifier) @_key (expression (literal_value (string_lit) @import))))
  (#eq? @_block "module")
  (#eq? @_key "source"))

(function_call (identifier) @call)
