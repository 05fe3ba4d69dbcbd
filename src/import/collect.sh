#!/bin/sh
# Saves what `gdssim import` reads of this machine in a new folder, and changes nothing else.
# Run it as root, or lspci shows no links and no ACS. Tools that are missing are skipped.
folder=$(mktemp -d "gdssim-$(uname -n)-XXXX") || exit 1
PATH=$PATH:/usr/sbin:/usr/local/cuda/gds/tools
export LC_ALL=C

save() {
    file=$folder/$1 mark=$2
    shift 2
    "$@" >"$file" 2>/dev/null
    grep -q "$mark" "$file" || { rm "$file"; echo "skipped: $*" >&2; }
}

save lstopo.xml '<topology' lstopo-no-graphics --whole-io --of xml
save lspci.txt ':' lspci -vvnn
save topo.txt 'GPU0' nvidia-smi topo -m
save gdscheck.txt 'CONFIGURATION' gdscheck -p
save cufile.json '{' cat "${CUFILE_ENV_PATH_JSON:-/etc/cufile.json}"
save nvme.txt '/dev/nvme' nvme list
save lsblk.txt 'nvme' lsblk
save mdstat.txt 'nvme' cat /proc/mdstat
save ibstat.txt "^CA '" ibstat

rmdir "$folder" 2>/dev/null && { echo "No tool gave anything to import." >&2; exit 1; }
echo "Next: gdssim import $folder/* -o machine.toml"
