#!/bin/sh
# What test_service_guest.py runs in the guest, under systemd: the service as it is shipped, a copy
# with options, and for each capability such a copy that lacks it. It prints "@@ NAME" before each output.
set -eu

readonly UNITS=/etc/systemd/system
copies=

# copy NAME LINE: of the service, with that line after its capabilities.
copy() {
	copies="$copies $1"
	sed -e "s|/var/log/proctop|/var/log/$1|; s/^LogsDirectory=.*/LogsDirectory=$1/" \
		-e "/^CapabilityBoundingSet=/a $2" proctop.service >"$UNITS/$1.service"
}

start() {
	systemctl start "$@"
	for name; do
		until [ -n "$(ls "/var/log/$name" 2>/dev/null)" ]; do sleep 1; done
	done
}

mkdir -p /etc/default $UNITS
cp proctop.service $UNITS/
copy with-options '# all of them'
capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' proctop.service)
for capability in $capabilities; do
	copy "$capability" "CapabilityBoundingSet=~$capability"
done

ip link set lo up
su user -c 'cd /tmp && exec /w/holder >holder' &
until [ -s /tmp/holder ]; do sleep 0.1; done
echo "@@ holder"
echo $! "$(cat /tmp/holder)"

start proctop
echo "PROCTOP_OPTIONS=--delay 10 -u user -e cycles --columns pid,wait_kind,cycles" \
	>/etc/default/proctop
# shellcheck disable=SC2086 # a list of names
start $copies
# The guest's clock follows its instructions, so a busy machine does not shorten these waits.
sleep 10
su user -c 'exit 7' || true
sleep 12
# shellcheck disable=SC2086
systemctl stop proctop $copies
echo "@@ failed"
systemctl --failed --no-legend --no-pager
for name in proctop $copies; do
	echo "@@ $name"
	cat "/var/log/$name"/* | base64
done
