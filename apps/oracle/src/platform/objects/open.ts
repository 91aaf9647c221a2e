import type { ArchiveLocation } from '../settings/archive-location.ts';
import type { Settings } from '../settings/settings.ts';
import { Bucket } from './bucket.ts';
import { Folder } from './folder.ts';
import type { ObjectStore } from './object-store.ts';

/** Reaches nothing until it is used. */
export function objectStoreAt(location: ArchiveLocation, { env }: Settings): ObjectStore {
  if ('folder' in location) return new Folder(location.folder);
  const region = env.AWS_REGION ?? env.AWS_DEFAULT_REGION ?? 'us-east-1';
  const endpoint = env.AWS_ENDPOINT_URL_S3 ?? env.AWS_ENDPOINT_URL;
  if (!/^[\w-]+$/.test(region)) throw new Error('AWS_REGION must be the name of a region, like eu-west-1');
  if (endpoint !== undefined && !(/^https?:\/\/[^@?#]+$/i.test(endpoint) && URL.canParse(endpoint))) {
    throw new Error(
      'AWS_ENDPOINT_URL must be a URL like https://minio.example.com, with no key or query in it',
    );
  }
  return new Bucket({ ...location, region, endpoint });
}
