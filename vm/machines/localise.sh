# Runs as root. Arguments: the time zone, the locale's folder or "", and names for Chromium's texts.
# Standard input is an archive of files by their paths.
zone=$1 locale=$2
shift 2
tar -xzm --no-same-owner -C /
cd /etc/longdesk/users-own

# A zone that a task has set since stays, unless the run's own has changed.
if [ ! -e zone-name ] || { read -r earlier < zone-name && [ "$earlier" != "$zone" ]; }; then
    file=/usr/share/zoneinfo/$zone
    [ -e "$file" ] || file=$PWD/zone
    ln -sf "$file" /etc/localtime
    echo "$zone" > /etc/timezone
    echo "$zone" > zone-name
fi

if [ -n "$locale" ]; then
    for plain in /usr/lib/locale/C.*; do :; done
    ln -sfn "$plain/LC_CTYPE" "$plain/LC_COLLATE" "$plain/LC_MESSAGES" "$locale"
fi
if [ -d bin ]; then
    chmod +x bin/*
    ln -s "$PWD"/bin/* /usr/local/bin 2>/dev/null || true
fi
for name; do
    ln -s en-US.pak "/usr/lib/chromium/locales/$name" 2>/dev/null || true
done

# The window manager was started earlier, and so its terminals lack the locale.
if [ ! -e in-bashrc ]; then
    echo ". $PWD/variables" >> /etc/bash.bashrc
    : > in-bashrc
fi

bundle=/etc/ssl/certs/ca-certificates.crt
if [ -e $bundle ]; then
    sed -i "/^# From longdesk's host/,/^# End of the host's/d" $bundle
    cat authorities >> $bundle
fi
