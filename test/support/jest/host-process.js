// Starts and stops Oracles for one Jest worker, as `serve` would. Loading the service's code costs more than
// most test files do, so it is loaded once, here, and each file still gets a zone of its own.
import { Settings, startOracle } from '#oracle';

const running = new Map();

const COMMANDS = {
  async start(id, env) {
    const oracle = await startOracle(new Settings(env));
    running.set(id, oracle);
    return { id, url: oracle.url };
  },
  async stop(_id, startedAs) {
    const oracle = running.get(startedAs);
    running.delete(startedAs);
    await oracle?.stop();
  },
};

process.on('message', ({ id, command, argument }) =>
  COMMANDS[command](id, argument).then(
    (result) => process.send({ id, result }),
    (error) => process.send({ id, error: error.stack }),
  ),
);
process.on('disconnect', () => process.exit());
