"""Whether a folder is on another machine's disk."""

import os
import sys
from pathlib import Path

MOUNT_TABLE = Path("/proc/self/mountinfo")
NETWORK_KINDS = (
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "afs",
    "ceph",
    "lustre",
    "gpfs",
    "fuse.glusterfs",
    "fuse.sshfs",
)


def network_kind(folder: Path) -> str | None:
    """Return the network file system that holds the folder, or will; None if we can see none."""
    if sys.platform == "win32":  # Resolving turns a mapped drive into its share.
        return None if folder.resolve().drive.endswith(":") else "SMB"
    if not os.access(MOUNT_TABLE, os.R_OK):
        return None
    device = next(path for path in (folder, *folder.parents) if path.exists()).stat().st_dev
    for line in MOUNT_TABLE.read_bytes().splitlines():
        mount, _, source = os.fsdecode(line).partition(" - ")
        if mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return kind if (kind := source.split()[0]) in NETWORK_KINDS else None
    return None
