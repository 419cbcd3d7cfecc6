<style:default-style style:family="paragraph">
  <style:paragraph-properties fo:margin-bottom="6pt"/>
  <style:text-properties fo:font-family="Calibri" style:font-family-generic="swiss" fo:font-size="11pt"/>
</style:default-style>
<style:style style:name="Standard" style:family="paragraph"/>
<style:style style:name="Quotations" style:family="paragraph">
  <style:paragraph-properties fo:margin-left="24pt"/><style:text-properties fo:font-style="italic"/>
</style:style>
<style:style style:name="Code" style:family="paragraph">
  <style:paragraph-properties fo:margin-bottom="6pt" style:contextual-spacing="true"/><style:text-properties fo:font-size="9pt"/>
</style:style>
<style:style style:name="Rule" style:family="paragraph">
  <style:paragraph-properties fo:border-bottom="0.5pt solid #000000"/>
</style:style>
