"""Bounds on input, far above real data sets, beyond which a file is refused at once."""

FILE_BYTES = 8 << 30
SETTINGS_BYTES = 8 << 20  # YAML, TOML and class lists
UNPACKED_BYTES = 100 << 30
UNPACKED_RATIO = 200  # to an archive's own size; labels shrink to about a twentieth
UNPACKED_BYTES_AT_ANY_RATIO = 100 << 20
ARCHIVE_MEMBERS = 2_000_000
FOLDER_DEPTH = 40
FOLDER_FILES = 20_000_000
VIDEO_FRAMES = 5_000_000  # declared by a video's header
CLASSES = 1_000_000
MAGNITUDE = 1e15  # of a coordinate or a score; whole numbers are exact up to here
MASK_SIDE = 1_000_000
MASK_PIXELS = 2**31 - 1  # pycocotools counts them in 32 bits
OVERLAPPING_PAIRS = 100_000_000
MASK_WINDOW_PIXELS = 2**27  # of a mask that is unpacked, at several bytes a pixel
MASK_RUNS = 2**22
KEYPOINTS = 2000  # of a class, each of whose objects gets a row that long
