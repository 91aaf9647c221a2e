import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';

/** `shown` holds no secret. */
export type ArchiveLocation = { shown: string } & ({ folder: string } | { bucket: string; prefix: string[] });

const S3_URL = /^s3:\/\/([a-z\d][\w.-]{1,254})(\/[^?#]*)?$/i;

export const ArchiveLocation = z.string().transform((text, context) => {
  const location = locationOf(text);
  // The value is never echoed: someone may have put a key in it.
  const message = 'must be s3://BUCKET/PREFIX, with no key or query in it, or the absolute path of a folder';
  if (!location) context.addIssue({ code: 'custom', message });
  return location ?? z.NEVER;
});

function locationOf(text: string): ArchiveLocation | undefined {
  const [, bucket, path = ''] = S3_URL.exec(text) ?? [];
  if (bucket) {
    const prefix = path.split('/').filter(Boolean);
    const isPlain = !prefix.includes('.') && !prefix.includes('..');
    return isPlain ? { shown: `s3://${[bucket, ...prefix].join('/')}`, bucket, prefix } : undefined;
  }
  const folder = /^file:\/\/(localhost)?\//i.test(text) ? pathOf(text) : text;
  return folder && isAbsolute(folder) ? { shown: resolve(folder), folder: resolve(folder) } : undefined;
}

function pathOf(url: string): string | undefined {
  try {
    return fileURLToPath(url);
  } catch {
    return undefined;
  }
}
