#!/usr/bin/env bash
# Put this bundle in the user's application menu, and make it open .survey files. With --remove, undo that.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/csi-survey.desktop
icon=$data/icons/hicolor/scalable/apps/csi-survey.svg
type=$data/mime/packages/csi-survey.xml

if [ "${1:-}" = --remove ]; then
    rm -f "$entry" "$icon" "$type"
    echo "CSI Survey is no longer in the application menu."
else
    if [[ $here == *[\"\`\$\\%=]* ]]; then
        echo "A menu entry cannot name $here. Move the folder to a path with none of \" \` \$ \\ % =" >&2
        exit 1
    fi
    install -D -m 644 "$here/csi-survey.svg" "$icon"
    install -D -m 644 "$here/csi-survey.xml" "$type"
    mkdir -p "$data/applications"
    { grep -v ^Exec= "$here/csi-survey.desktop" && echo "Exec=\"$here/csi-survey\" open %f"; } >"$entry"
    echo "CSI Survey is in the application menu. Run this again if you move the folder."
fi
if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
