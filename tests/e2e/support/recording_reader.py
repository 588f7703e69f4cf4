"""A reader of recordings that follows doc/format.md, and shares nothing with proctop's own."""
import ctypes
import struct
import zlib
from collections import namedtuple

MAGIC = b"\xf9ptop\xfa"
HEADER = struct.Struct("<6sBBIIqQIIBBBB4xII")
FULL, CHANGES = 1, 2
KEEP, DROP, EDIT, ADD = range(4)
INTEGER, TEXT, MOMENT, REAL = range(4)

Header = namedtuple("Header", "magic version kind body_size plain_size wall run sequence since_full "
                              "flags cpu memory findings body_checksum checksum")
Column = namedtuple("Column", "name unit coding")
# `tables` maps a name to a list of rows, and a row maps a name to a value where it has one.
Frame = namedtuple("Frame", "offset header schema tables")

zstd = ctypes.CDLL("libzstd.so.1")
zstd.ZSTD_decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
zstd.ZSTD_decompress.restype = ctypes.c_size_t


def decompress(body, size):
    plain = ctypes.create_string_buffer(size)
    assert zstd.ZSTD_decompress(plain, size, body, len(body)) == size
    return plain.raw


class Bytes:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def number(self):
        number = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            number |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return number

    def difference(self, start):
        folded = self.number()
        total = start + (-(folded + 1) // 2 if folded % 2 else folded // 2)
        return (total + 2**63) % 2**64 - 2**63

    def string(self):
        length = self.number()
        self.at += length
        return self.data[self.at - length:self.at]

    def text(self):
        return self.string().decode()


def read_schema(plain):
    def columns():
        return [Column(plain.text(), plain.text(), plain.number()) for _ in range(plain.number())]
    return [(plain.text(), columns()) for _ in range(plain.number())]


class Section:
    def __init__(self, columns, steps, values):
        self.columns, self.steps, self.values = columns, Bytes(steps), Bytes(values)
        self.moment = 0

    def value(self, column, old):
        if column.coding == INTEGER:
            return self.values.difference(old)
        if column.coding == MOMENT:
            self.moment = self.values.difference(self.moment)
            return self.moment
        if column.coding == TEXT:
            return self.values.text()
        assert column.coding == REAL
        return struct.unpack("<d", self.values.string())[0]

    def changed(self, model):
        row, index = dict(model), -1
        while code := self.steps.number():
            index += code // 2
            column = self.columns[index]
            old = row.pop(column.name, 0)
            if code % 2 == 0:
                row[column.name] = self.value(column, old)
        return row

    def apply(self, old):
        rows, taken = [], 0
        while self.steps:
            count, step = divmod(self.steps.number(), 4)
            if step == KEEP:
                rows += old[taken:taken + count]
            elif step == EDIT:
                rows.append(self.changed(old[taken]))
            elif step == ADD:
                rows.append(self.changed(rows[-1] if rows else {}))
            taken += 1 if step == EDIT else count
        assert not self.values
        return rows + old[taken:]


def whole_frames(data):
    at = 0
    while 0 <= (at := data.find(MAGIC, at)) <= len(data) - HEADER.size:
        header = Header._make(HEADER.unpack_from(data, at))
        body = data[at + HEADER.size:at + HEADER.size + header.body_size]
        if (zlib.crc32(data[at:at + 52]), zlib.crc32(body)) != (header.checksum, header.body_checksum):
            at += 1
            continue
        assert header.version == 1
        yield at, header, body
        at += HEADER.size + len(body)


def read_frames(data):
    """Every frame that can be decoded, with the tables as they then stand."""
    frames = []
    for offset, header, body in whole_frames(data):
        plain = Bytes(decompress(body, header.plain_size))
        last = frames[-1] if frames else None
        if header.kind == FULL:
            schema = read_schema(plain)
            tables = {name: [] for name, _ in schema}
        elif last and (header.run, header.sequence) == (last.header.run, last.header.sequence + 1):
            schema, tables = last.schema, dict(last.tables)
        else:
            continue
        while plain:
            name, columns = schema[plain.number()]
            tables[name] = Section(columns, plain.string(), plain.string()).apply(tables[name])
        frames.append(Frame(offset, header, schema, tables))
    return frames


def read_samples(path):
    """The last frame of each sample in a file, which may not be there yet."""
    frames = read_frames(path.read_bytes()) if path.exists() else []
    return list({(frame.header.run, frame.tables["node"][0]["sample"]): frame
                 for frame in frames}.values())


def processes(frame):
    return {task["pid"]: task for task in frame.tables["tasks"] if not task.get("tid")}
