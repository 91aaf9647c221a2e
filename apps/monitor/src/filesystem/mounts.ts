import { realpath, stat } from 'node:fs/promises';
import { atHome, isPath, overlap, PATH_RULE, placeIn, type Mount, type Place } from '#sdk/places';
import { Objection } from '../rules/plan.ts';

/** Reads `NAME=FOLDER`s. No folder may overlap `dataDir`, which holds the keys. */
export async function mountsFrom(given: string[], dataDir: string): Promise<Mount[]> {
  const secrets = await realpath(dataDir);
  const mounts: Mount[] = [];
  for (const { name, folder } of await Promise.all(given.map(mountFrom))) {
    if (overlap(folder, secrets)) {
      throw new Error(
        `The mount ${name} overlaps ${secrets}, which holds the monitor's key. ` +
          'Mount another folder, or set ORACLE_DATA_DIR to one outside it.',
      );
    }
    // A file in two mounts would have two tokens, and taking one away would leave the other.
    const rival = mounts.find((other) => other.name === name || overlap(other.folder, folder));
    if (rival)
      throw new Error(`The mounts ${rival.name} and ${name} share a name or a folder. Keep them apart.`);
    mounts.push({ name, folder });
  }
  return mounts;
}

async function mountFrom(given: string): Promise<Mount> {
  const [, name, path] = /^([\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63})=(.+)$/su.exec(given) ?? [];
  if (!name || !path) {
    throw new Error(`Write --mount NAME=FOLDER, with a name of letters, digits, _ . and -, not "${given}".`);
  }
  const folder = await realpath(atHome(path)).catch((cause: Error) => {
    throw new Error(`Cannot mount ${path} (${cause.message}).`, { cause });
  });
  if (!(await stat(folder)).isDirectory()) throw new Error(`Cannot mount ${path}: it is not a folder.`);
  if (/[\s"']$/.test(folder)) {
    throw new Error(
      `Cannot mount "${folder}": the server trims a last space or quote. Rename it, or mount its parent.`,
    );
  }
  return { name, folder };
}

/** A relative path starts at the first mount. Every failure reads the same, so none tells what exists outside. */
export async function placeOf(given: unknown, mounts: Mount[]): Promise<Place> {
  if (!isPath(given)) throw new Objection('bad_arguments', PATH_RULE);
  const place = await placeIn(mounts, given, (mounts[0] as Mount).folder);
  if (place) return place;
  throw new Objection(
    'outside_mounts',
    `${JSON.stringify(given)} does not lead to a place in the mounted folders.`,
  );
}
