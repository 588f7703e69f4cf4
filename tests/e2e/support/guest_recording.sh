#!/bin/sh
# Records on /disk, which hangs for a while, until the power is cut.

# The kernel's own write-back would come only after half a minute; the journal's is put off too.
mount -o remount,commit=600 /disk

./proctop --record /disk/often.proctop -d 0.5 &
./proctop --record /disk/log/ -d 8 &
./proctop --record - -d 0.5 >/disk/redirected.proctop &
until [ -s /disk/often.proctop ] && [ -s /disk/redirected.proctop ]; do sleep 0.1; done
echo "@@ frozen"
fsfreeze --freeze /disk
date +%s
sleep 3
date +%s
fsfreeze --unfreeze /disk
sleep 7
echo lost >/disk/unsynced
echo "@@ cut"
date +%s
