// How the bodies of consecutive entries are stored together. Databases hold this format, so it never changes.
// docs/internals/records.md describes it.
import { promisify } from 'node:util';
import { brotliCompress, brotliDecompress, constants } from 'node:zlib';

export const BLOCK_SIZE = 64;

/** The signed text of a tuple, or null once it is erased. */
export type Body = string | null;

/** Stands for a body that is missing or in a damaged block. It is no tuple, and does not match its leaf hash. */
export const LOST = '';

/** A block's first byte. */
const PLAIN = 0;
const BROTLI = 1;

/** No block inflates to more. A larger one is stored as it is. */
const MAX_INFLATED_BYTES = 16 * 2 ** 20;

/** Higher qualities take twice as long, and save 2%. The window holds a usual block three times over. */
const COMPRESSION = { [constants.BROTLI_PARAM_QUALITY]: 4, [constants.BROTLI_PARAM_LGWIN]: 18 };

const compress = promisify(brotliCompress);
const decompress = promisify(brotliDecompress);

export async function packBlock(bodies: readonly Body[]): Promise<Buffer> {
  const lengths = bodies.map((body) => (body === null ? null : Buffer.byteLength(body)));
  const content = Buffer.from(`${JSON.stringify(lengths)}\n${bodies.join('')}`);
  if (content.length > MAX_INFLATED_BYTES) return Buffer.concat([Buffer.of(PLAIN), content]);
  return Buffer.concat([Buffer.of(BROTLI), await compress(content, { params: COMPRESSION })]);
}

/** Undefined if the block is damaged. */
export async function unpackBlock(packed: Buffer): Promise<Body[] | undefined> {
  try {
    if (packed[0] === PLAIN) return bodiesIn(packed.subarray(1));
    if (packed[0] !== BROTLI) return undefined;
    const options = { maxOutputLength: MAX_INFLATED_BYTES, chunkSize: 128 * 1024 };
    return bodiesIn(await decompress(packed.subarray(1), options));
  } catch {
    return undefined;
  }
}

function bodiesIn(content: Buffer): Body[] | undefined {
  // A length has 10 digits at most, and a comma.
  let end = content.subarray(0, 11 * BLOCK_SIZE + 2).indexOf('\n') + 1;
  const lengths: unknown = JSON.parse(content.toString('utf8', 0, end));
  if (!Array.isArray(lengths) || lengths.length !== BLOCK_SIZE || !lengths.every(isLength)) return undefined;
  const bodies = lengths.map((length) =>
    length === null ? null : content.toString('utf8', end, (end += length)),
  );
  return end === content.length ? bodies : undefined;
}

function isLength(value: unknown): value is number | null {
  return value === null || (typeof value === 'number' && Number.isInteger(value) && value >= 0);
}
