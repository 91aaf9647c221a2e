import { Injectable } from '@nestjs/common';
import { mayReadSealed } from '#protocol/authority';
import type { LedgerItem, LedgerQuery, Page } from '#protocol/wire';
import { Database } from '../../platform/database/database.ts';
import { numericCursor, scanPage } from '../../platform/http/paging.ts';
import { invalid } from '../../platform/http/problem.ts';
import { itemOf } from '../../store/ledger/ledger-item.ts';
import { readIndexRange, readLedgerBatch } from '../../store/ledger/ledger-list.ts';
import { readIdsOfCalled } from '../../store/principals/principal-list.ts';
import type { PrincipalCaller } from '../access/caller.ts';
import { Sequencer } from './sequencer.ts';

const MOST_NAMESAKES = 50;

@Injectable()
export class LedgerService {
  constructor(
    private readonly database: Database,
    private readonly sequencer: Sequencer,
  ) {}

  async list(caller: PrincipalCaller, query: LedgerQuery): Promise<Page<LedgerItem>> {
    await this.sequencer.catchUp();
    const { sql } = this.database;
    const range = await readIndexRange(sql, query);
    const search = { ...query, principalIds: await this.principalsCalled(query.root_principal) };
    const readsSealed = mayReadSealed(caller);
    return scanPage(query, async (cursor, count) => {
      const rows = await readLedgerBatch(sql, search, range, {
        after: numericCursor(cursor),
        count,
        readsSealed,
      });
      return rows.map((row) => ({ cursor: String(row.index), item: itemOf(row, readsSealed) }));
    });
  }

  private async principalsCalled(name: string | undefined): Promise<string[] | undefined> {
    if (name === undefined) return undefined;
    const ids = await readIdsOfCalled(this.database.sql, name, MOST_NAMESAKES + 1);
    if (ids.length <= MOST_NAMESAKES) return ids;
    const message = `is the name of over ${MOST_NAMESAKES} principals; give a URI or an id`;
    throw invalid({ path: 'root_principal', message });
  }
}
