import { hash, sign } from 'node:crypto';
import { v7 as uuid } from 'uuid';
import {
  canonicalJson,
  oracleUri,
  rfc3339,
  SYSTEM_EVENTS,
  TUPLE_ALGORITHM,
  TUPLE_SCHEMA_VERSION,
  tuplePreimage,
  type Notice,
  type Party,
  type SystemDetails,
  type SystemEvent,
  type SystemTuple,
  type Tuple,
  type TupleContent,
} from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { excerptOf } from '../schema/excerpts.ts';
import { asJson } from '../sql/json.ts';
import type { Statement } from '../sql/statement.ts';
import type { Columns } from '../schema/rows.ts';
import type { Keyring } from '../zone/keyring.ts';
import type { Place } from '../sql/place.ts';

export type NoticeContent = Omit<Notice, 'time' | 'agent_id' | 'chain_id' | 'principal_id'>;

export interface SystemOptions {
  about?: Place;
  taskId?: string;
  intentId?: string | null;
  follows?: string | null;
  notice?: NoticeContent;
  enforcement?: Pick<SystemTuple['tuple_data'], 'mode' | 'barrier_phase'>;
}

type Signed<Content extends TupleContent> = Pick<Tuple, 'schema_version' | 'id' | 'time' | 'issuer'> &
  Content &
  Pick<Tuple, 'signature'>;

export interface Appended<Written = Tuple> {
  tuple: Written;
  digest: string;
}

/** Signs a transaction's tuples. They commit with it, and the sequencer numbers them afterwards. */
export class LedgerWrites {
  /** Of all the tuples that it has taken, sent or not. */
  count = 0;
  lastId: string | undefined;

  private rows: Omit<Columns<'PendingTuple'>, 'arrival'>[] = [];
  private bodies: string[] = [];
  private readonly texts = new Map<object, string>();
  private readonly time: string;

  constructor(
    private readonly keyring: Keyring,
    private readonly now: number,
    private readonly actor: Party | null,
  ) {
    this.time = rfc3339(now);
  }

  /** The RFC 8785 text of an object that will not change. A tuple that holds it does not serialise it again. */
  serialise(part: object): string {
    const text = canonicalJson(part, this.texts);
    this.texts.set(part, text);
    return text;
  }

  append<Content extends TupleContent>(
    content: Content,
    about?: Place,
    notice?: NoticeContent,
  ): Appended<Signed<Content>> {
    // The data is in both the bytes that are signed and those that are stored.
    this.serialise(content.tuple_data);
    const tuple = this.signed(content);
    const ofAnyClass: Signed<TupleContent> = tuple;
    return { tuple, digest: this.adopt(ofAnyClass, about, notice).digest };
  }

  /** For a tuple that is signed already. Its id must be new, or the sequencer could not place it. */
  adopt(tuple: Tuple, about?: Place, notice?: NoticeContent): Appended {
    const bytes = canonicalJson(tuple, this.texts);
    const digest = hash('sha256', bytes);
    const { time } = this;
    const place = placeOf(about);
    this.count += 1;
    this.lastId = tuple.id;
    this.bodies.push(bytes);
    this.rows.push({
      id: tuple.id,
      time: new Date(this.now),
      root_principal_id: about?.rootPrincipalId ?? null,
      ...place,
      task_id: tuple.task_id,
      type: tuple.tuple_type === 'SYSTEM' ? tuple.tuple_data.event : tuple.tuple_type,
      excerpt: excerptOf(tuple, digest),
      notice: notice && about ? { ...notice, time, ...place, principal_id: about.rootPrincipalId } : null,
    });
    return { tuple, digest };
  }

  system<Event extends SystemEvent>(
    event: Event,
    details: SystemDetails<Event>,
    { about, taskId, intentId, follows, notice, enforcement }: SystemOptions = {},
  ): Appended<SystemTuple> {
    const [category, decision] = SYSTEM_EVENTS[event];
    const content: Pick<SystemTuple, keyof TupleContent> = {
      tuple_type: 'SYSTEM',
      task_id: taskId ?? null,
      intent_id: intentId ?? null,
      previous_hash: follows ?? null,
      tuple_data: {
        event,
        category,
        decision,
        ...enforcement,
        actor: this.actor,
        ...placeOf(about),
        details,
      },
    };
    return this.append(content, about, notice);
  }

  absorb(other: LedgerWrites): void {
    this.rows.push(...other.rows);
    this.bodies.push(...other.bodies);
  }

  markSent(): void {
    this.rows = [];
    this.bodies = [];
  }

  statements(sql: Sql): Statement[] {
    if (this.rows.length === 0) return [];
    const ids = this.rows.map(({ id }) => id);
    // Canonical JSON has no line break, so the bodies travel as lines and need no escaping.
    return [
      sql`
        with bodies as (
          insert into loose_bodies (id, bytes)
          select * from unnest(${ids}::uuid[], string_to_array(${this.bodies.join('\n')}, chr(10))))
        insert into pending_tuples (time, id, root_principal_id, chain_id, agent_id, task_id, type, excerpt, notice)
        select time, id, root_principal_id, chain_id, agent_id, task_id, type, excerpt, notice
        from json_populate_recordset(null::pending_tuples, ${asJson(sql, this.rows)})`,
    ];
  }

  private signed<Content extends TupleContent>(content: Content): Signed<Content> {
    const key = this.keyring.signer('tuple');
    const unsigned = {
      schema_version: TUPLE_SCHEMA_VERSION,
      id: uuid(),
      time: this.time,
      issuer: oracleUri(this.keyring.zone),
      ...content,
    } as const;
    const value = sign(null, tuplePreimage(unsigned, key.id, this.texts), key.privateKey).toString(
      'base64url',
    );
    return { ...unsigned, signature: { algorithm: TUPLE_ALGORITHM, key_id: key.id, value } };
  }
}

function placeOf(about: Place | undefined): { chain_id: string | null; agent_id: string | null } {
  return { chain_id: about?.path[0] ?? null, agent_id: about?.path.at(-1) ?? null };
}
