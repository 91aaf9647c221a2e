// Fills a throwaway Oracle with the sample company, and takes a picture of every view of its console.
// `npm run screenshots -- activity dark` takes only the views and the looks that it names.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import { enlist } from '../../apps/cli/src/demo/acts/gate.ts';
import { Company } from '../../apps/cli/src/demo/company/company.ts';
import { populate } from '../../apps/cli/src/demo/company/index.ts';
import { Caller } from '../../apps/cli/src/demo/stage/caller.ts';
import { Screen } from '../../apps/cli/src/demo/stage/screen.ts';
import { Stage } from '../../apps/cli/src/demo/stage/stage.ts';
import { withThrowawayOracle } from '../../apps/cli/src/throwaway/throwaway-oracle.ts';
import { withMigratedDatabase } from '../migrated-database.ts';
import { addHistory } from './history.ts';
import { viewsOf, type View } from './views.ts';

const FOLDER = 'screenshots';

const LOOKS: Record<string, BrowserContextOptions> = {
  light: { viewport: { width: 1280, height: 800 } },
  dark: { viewport: { width: 1280, height: 800 }, colorScheme: 'dark' },
  phone: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true },
  readme: { viewport: { width: 1440, height: 900 }, deviceScaleFactor: 1.5 },
};

/** The look `readme` has only these. */
const IN_THE_README: Record<string, string> = { revoke: 'docs/console.png', activity: 'docs/activity.png' };

const wanted = process.argv.slice(2);
const { signal } = new AbortController();
const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();

await mkdir(FOLDER, { recursive: true });
await withMigratedDatabase(async (DATABASE_URL) => {
  const settings = { DATABASE_URL, ORACLE_MASTER_KEY: randomBytes(32).toString('base64') };
  const use = async ({ url }: { url: string }, key: string): Promise<void> => {
    const stage = new Stage(new Screen(process.stdout, signal), new Caller(url, key, signal));
    const monitor = await enlist(stage, 'monitor');
    await addHistory(new Company(stage, monitor), DATABASE_URL);
    await populate(stage, monitor);
    const views = chosen(await viewsOf(stage.admin));
    const browser = await chromium.launch({ executablePath });
    try {
      for (const [look] of chosen(LOOKS)) await photograph(browser, `${url}/console/`, key, look, views);
    } finally {
      await browser.close();
    }
  };
  await withThrowawayOracle(signal, use, settings);
});

/** Those that the command line names, or all if it names none. */
function chosen<Value>(all: Record<string, Value>): [string, Value][] {
  const named = Object.entries(all).filter(([name]) => wanted.includes(name));
  return named.length > 0 ? named : Object.entries(all);
}

async function photograph(
  browser: Browser,
  base: string,
  key: string,
  look: string,
  views: [string, View][],
): Promise<void> {
  const page = await browser.newPage({ ...LOOKS[look], reducedMotion: 'reduce' });
  page.setDefaultTimeout(90_000);
  const isReadme = look === 'readme';
  const fileOf = (name: string): string | undefined =>
    isReadme ? IN_THE_README[name] : `${FOLDER}/${name}-${look}.png`;
  const shoot = async (path: string | undefined): Promise<void> => {
    if (!path) return;
    await loaded(page);
    // A panel beside the page is as high as the window.
    const isSplit = look !== 'phone' && (await page.getByRole('complementary').count()) > 0;
    await page.screenshot({ path, fullPage: !isReadme && !isSplit });
    console.log(path);
  };
  await page.goto(base);
  await page.getByLabel('API key').fill(key);
  await shoot(fileOf('sign-in'));
  await page.keyboard.press('Enter');
  await page.getByRole('status').getByText('Live').waitFor();
  for (const [name, { path, prepare }] of views.filter(([view]) => fileOf(view))) {
    await page.goto(base + path);
    await page.getByRole('status').getByText('Live').waitFor();
    await prepare?.(page);
    await page.mouse.move(0, 0);
    await shoot(fileOf(name));
  }
  await page.close();
}

/** Names come after the rows that hold them, so it waits until the page has stopped changing. */
async function loaded(page: Page): Promise<void> {
  const shape = (): Promise<number> => page.locator('main *').count();
  for (let before = -1; before !== (await shape()); await page.waitForTimeout(300)) {
    await page.getByLabel('Loading').first().waitFor({ state: 'detached' });
    before = await shape();
  }
}
