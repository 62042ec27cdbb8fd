<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-csi-survey">
    <comment>CSI Survey project</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="csi-survey"/>
    <glob pattern="*.survey"/>
  </mime-type>
</mime-info>
