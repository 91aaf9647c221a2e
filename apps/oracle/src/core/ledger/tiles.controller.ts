import { Controller, Get, Param, Res } from '@nestjs/common';
import { ApiParam } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Database } from '../../platform/database/database.ts';
import { Operation } from '../../platform/http/operation.ts';
import { Problem } from '../../platform/http/problem.ts';
import { readHashes } from '../../store/ledger/tiles.ts';
import { Keyring } from '../../store/zone/keyring.ts';
import { logIdOf } from '../../store/zone/origin.ts';
import { tileAt } from './tile-path.ts';
import { TransparencyLog } from './transparency-log.ts';

const LOG = {
  name: 'log',
  type: String,
  description: "The last part of the log's origin, which is a checkpoint's first line.",
};

/** The prefix names the log, since a restore starts another, whose tiles a cache must not take for this one's. */
@Controller('ledger/:log')
export class TilesController {
  constructor(
    private readonly tree: TransparencyLog,
    private readonly database: Database,
    private readonly keyring: Keyring,
  ) {}

  @Get('checkpoint')
  @ApiParam(LOG)
  @Operation({
    tag: 'Ledger',
    summary: 'Read the newest checkpoint, where C2SP tlog-tiles has it',
    callers: 'anyone',
    answers: { 200: 'text/plain' },
  })
  async getTiledCheckpoint(
    @Param('log') log: string,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<string> {
    this.assertPresent(log);
    const { cosigned } = await this.tree.latestCheckpoint();
    void reply.type('text/plain; charset=utf-8');
    return cosigned;
  }

  @Get('tile/*')
  @ApiParam(LOG)
  @ApiParam({ name: 'path', type: String, description: '`<L>/<N>[.p/<W>]`, such as `0/000.p/1`.' })
  @Operation({
    tag: 'Ledger',
    summary: "Read a tile of the Merkle tree's hashes",
    description: 'C2SP tlog-tiles, without entry bundles. A tile never changes.',
    callers: 'anyone',
    answers: { 200: 'application/octet-stream' },
  })
  async getTile(
    @Param() { log, '*': path }: { log: string; '*': string },
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<Buffer> {
    this.assertPresent(log);
    if (path.startsWith('entries/')) {
      throw missing('no_entry_bundles', 'Entries are not public. Auditors read them at GET /v1/ledger.');
    }
    const tile = tileAt(path);
    // Hashes commit with the checkpoint that covers them, so none is served that could still change.
    const hashes = tile && (await readHashes(this.database.sql, tile.first, tile.count));
    if (!hashes) {
      const detail = 'The tree has no such tile yet. A path is <L>/<N>, or <L>/<N>.p/<W> for a partial tile.';
      throw missing('no_such_tile', detail);
    }
    void reply
      .type('application/octet-stream')
      .header('cache-control', 'public, max-age=31536000, immutable');
    return hashes;
  }

  private assertPresent(log: string): void {
    const present = logIdOf(this.keyring.origin);
    if (log !== present) throw missing('no_such_log', `This Oracle's log is at /ledger/${present}.`);
  }
}

function missing(reason: string, detail: string): Problem {
  return new Problem(404, { code: 'NOT_FOUND', reason, detail });
}
