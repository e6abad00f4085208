// A zip file without compression, which photos would not gain from. It is put together here, from one download after
// another, so that it shows its progress and never needs all of its photos on the server at once.

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? (value >>> 1) ^ 0xedb88320 : value >>> 1;
  return value;
});
const UTF8_NAME = 0x800, VERSION = 20;

function crc32(bytes) {
  let crc = -1;
  for (let index = 0; index < bytes.length; index++) crc = CRC_TABLE[(crc ^ bytes[index]) & 255] ^ (crc >>> 8);
  return ~crc;
}

// Write numbers as little-endian fields of two or of four bytes.
const fields = size => (...numbers) =>
  new Uint8Array(numbers.flatMap(number => Array.from({ length: size }, (_, place) => number >>> 8 * place)));
const [short, long] = [fields(2), fields(4)];

export class Zip {
  #files = new Blob();
  #directory = [];
  #names = new Set();

  async add(name, blob) {
    const text = new TextEncoder().encode(this.#unique(name)), now = new Date();
    const time = now.getHours() << 11 | now.getMinutes() << 5 | now.getSeconds() >> 1;
    const date = now.getFullYear() - 1980 << 9 | now.getMonth() + 1 << 5 | now.getDate();
    const crc = crc32(new Uint8Array(await blob.arrayBuffer()));
    const header = [short(VERSION, UTF8_NAME, 0, time, date), long(crc, blob.size, blob.size), short(text.length, 0)];
    this.#directory.push(long(0x02014b50), short(VERSION), ...header, short(0, 0, 0), long(0, this.#files.size), text);
    this.#files = new Blob([this.#files, long(0x04034b50), ...header, text, blob]);
    if (this.#files.size > 4e9 || this.count >= 0xffff) {
      throw new Error("These are too many photos for one zip, which holds 4 GB. Use daylit fix on their folder.");
    }
  }

  get count() {
    return this.#names.size;
  }

  finished() {
    const directory = new Blob(this.#directory);
    const end = [long(0x06054b50), short(0, 0, this.count, this.count), long(directory.size, this.#files.size), short(0)];
    return new Blob([this.#files, directory, ...end], { type: "application/zip" });
  }

  #unique(wanted) {
    let name = wanted;
    for (let number = 2; this.#names.has(name.toLowerCase()); number++) name = wanted.replace(/(\.[^.]*)?$/, `-${number}$1`);
    this.#names.add(name.toLowerCase());
    return name;
  }
}
