<!-- LibreOffice ignores the size of the page unless this is there. -->
<office:styles/>
<office:automatic-styles>
  <style:page-layout style:name="Wide">
    <style:page-layout-properties fo:page-width="960pt" fo:page-height="540pt" style:print-orientation="landscape"/>
  </style:page-layout>
</office:automatic-styles>
<office:master-styles><style:master-page style:name="Default" style:page-layout-name="Wide"/></office:master-styles>
