(document
  (element (content (element (STag (Name) @_tag) (content . (CharData) @name)) @target))
  (#eq? @_tag "artifactId"))

(element
  (STag (Name) @_parent)
  (content (element (STag (Name) @_tag) (content . (CharData) @name)))
  (#eq? @_parent "profile")
  (#eq? @_tag "id")) @target

(element
  (STag (Name) @_parent)
  (content (element (STag (Name) @_tag) (content . (CharData) @name)))
  (#eq? @_parent "dependency")
  (#eq? @_tag "artifactId")) @variable

(element
  (STag (Name) @_parent)
  (content (element [(STag (Name) @name) (EmptyElemTag (Name) @name)]) @variable)
  (#eq? @_parent "properties"))

(element (STag (Name) @_tag) (content . (CharData) @import) (#eq? @_tag "module"))
