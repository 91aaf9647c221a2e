import { createHash } from 'node:crypto';
import type { defaultProvider } from '@aws-sdk/credential-provider-node';
import { AwsClient } from 'aws4fetch';
import { boundedText } from '#protocol/wire';
import type { ObjectStore } from './object-store.ts';

const MAX_ERROR_BYTES = 65_536;

interface BucketPlace {
  bucket: string;
  prefix: string[];
  region: string;
  /** Of a store other than Amazon's. */
  endpoint: string | undefined;
}

/** A prefix in S3, or in a store that speaks its API. */
export class Bucket implements ObjectStore {
  private credentials: ReturnType<typeof defaultProvider> | undefined;

  constructor(private readonly place: BucketPlace) {}

  async get(name: string, most: number, signal: AbortSignal): Promise<Buffer | undefined> {
    const response = await this.send(name, { headers: { range: `bytes=0-${most - 1}` }, signal });
    if (response.ok) return Buffer.from(await response.arrayBuffer());
    const refusal = await refusalIn(response);
    // An empty object has no range.
    if (response.status === 416) return Buffer.alloc(0);
    if (refusal.code === 'NoSuchKey') return undefined;
    throw refusal;
  }

  async put(name: string, body: Buffer, signal: AbortSignal): Promise<void> {
    // A bucket with Object Lock accepts nothing without a checksum.
    const headers = { 'x-amz-checksum-sha256': createHash('sha256').update(body).digest('base64') };
    await expectSuccess(await this.send(name, { method: 'PUT', headers, body, signal }));
  }

  async remove(name: string, signal: AbortSignal): Promise<void> {
    await expectSuccess(await this.send(name, { method: 'DELETE', signal }));
  }

  private async send(name: string, request: RequestInit): Promise<Response> {
    const { region } = this.place;
    const client = new AwsClient({ ...(await this.findCredentials()), service: 's3', region, retries: 2 });
    try {
      return await client.fetch(urlOf(this.place, name), { ...request, redirect: 'manual' });
    } catch (error) {
      // Its own message might quote a header, and so a token.
      const { cause, name: kind } = error as Error & { cause?: NodeJS.ErrnoException };
      throw new Error(`the request failed with ${cause?.code ?? kind}`);
    }
  }

  /** As AWS's own tools do, except that the instance metadata service is asked only if the operator says so. */
  private async findCredentials(): Promise<Awaited<ReturnType<ReturnType<typeof defaultProvider>>>> {
    process.env.AWS_EC2_METADATA_DISABLED ||= 'true';
    const aws = await import('@aws-sdk/credential-provider-node');
    this.credentials ??= aws.defaultProvider({ clientConfig: { region: this.place.region } });
    return this.credentials().catch((error: Error) => {
      throw new Error(
        `there are no AWS credentials (${error.name}). Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or ` +
          "AWS_PROFILE, or AWS_EC2_METADATA_DISABLED=false for the instance's role",
      );
    });
  }
}

export function urlOf({ bucket, prefix, region, endpoint }: BucketPlace, name: string): string {
  const path = [...prefix, ...name.split('/')].map(encodeURIComponent).join('/');
  if (endpoint) return `${endpoint.replace(/\/+$/, '')}/${bucket}/${path}`;
  const host = `s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  // Amazon's certificate does not cover a bucket with a dot in its name.
  return bucket.includes('.') ? `https://${host}/${bucket}/${path}` : `https://${bucket}.${host}/${path}`;
}

async function expectSuccess(response: Response): Promise<void> {
  if (!response.ok) throw await refusalIn(response);
  await response.body?.cancel();
}

/** Only the code is kept: the rest of S3's answer may quote the request, with its token. */
async function refusalIn(response: Response): Promise<Error & { code?: string }> {
  const code = /<Code>(\w{1,64})<\/Code>/.exec(await boundedText(response, MAX_ERROR_BYTES))?.[1];
  const region = /^[\w-]{1,32}$/.exec(response.headers.get('x-amz-bucket-region') ?? '');
  const hint = region && response.status <= 400 ? `; the bucket's AWS_REGION is ${region[0]}` : '';
  return Object.assign(new Error(`it answered ${response.status} ${code ?? response.statusText}${hint}`), {
    code,
  });
}
