"""The Train stage: the Models dock, VSDL's zones and Compare."""
