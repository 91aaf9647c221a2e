import type { Issuer } from '#protocol/wire';
import type { IssuerRecord } from '../../store/identity/issuer-record.ts';
import { versionOf } from '../../platform/http/versions.ts';

/** What the ledger records of an issuer. */
export function issuerFacts({ id, url, settings }: IssuerRecord): Omit<Issuer, 'created_at'> {
  return { id, issuer: url, machines: [], ...settings };
}

export function issuerView(issuer: IssuerRecord): Issuer {
  return { ...issuerFacts(issuer), created_at: issuer.createdAt.toISOString() };
}

export function issuerVersion({ id, settings, sealedSecret, removed }: IssuerRecord): string {
  return versionOf({ id, settings, sealedSecret, removed });
}
