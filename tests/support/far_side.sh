#!/bin/sh
# Someone's Linux machine: sshd, and as many desktops as asked for. It ends with its input.
set -eu
for _ in $(seq "$1"); do
    mkfifo /tmp/display /tmp/managed
    xauth -q -f /tmp/authority add :0 . "$(mcookie)" 2>/dev/null
    Xvfb -screen 0 1280x800x24 -displayfd 3 -noreset -auth /tmp/authority 3>/tmp/display &
    read -r number </tmp/display
    cookie=$(xauth -f /tmp/authority list | tail -1 | awk '{print $3}')
    xauth -q -f "/tmp/authority$number" add ":$number" . "$cookie" 2>/dev/null
    DISPLAY=:$number XAUTHORITY=/tmp/authority$number LANG=C.UTF-8 \
        dbus-run-session -- openbox --sm-disable --startup "sh -c 'echo >/tmp/managed'" &
    read -r _ </tmp/managed
    rm /tmp/display /tmp/managed
    echo "$number" >>/home/user/.displays
done
/usr/sbin/sshd -D -e -f /etc/sshd_config &
cat >/dev/null
