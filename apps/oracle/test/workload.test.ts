import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { HEAVY_BYTES, rememberWeight } from '../src/store/lineage/weights.ts';
import { subjectOfRequest, workloadOf } from '../src/edges/auth/workload.ts';

const [owner, light, heavy] = [randomUUID(), randomUUID(), randomUUID()];
rememberWeight(heavy, owner, HEAVY_BYTES);

const requestTo = (url, body?) => ({
  method: body ? 'POST' : 'GET',
  routeOptions: { url },
  headers: {},
  params: {},
  body,
});
const atOnce = (whose, url, body?) => {
  const request = requestTo(url, body);
  return workloadOf({ answers: {} }, request, 'ordinary', whose, [light, subjectOfRequest(request)]).atOnce;
};
const about = (id) => ({ subject: { type: 'agent', id } });

test.each([
  ['/v1/intents/:id', undefined],
  ['/v1/tasks/:id', undefined],
  ['/v1/agents', { co_sponsors: [heavy] }],
  ['/access/v1/evaluations', { ...about(light), evaluations: [about(heavy)] }],
])('a light agent cannot read a heavy one many times at once through %s', (url, body) => {
  expect(atOnce(owner, url, body)).toBe(1);
  expect(atOnce(randomUUID(), url, body)).toBe(64);
});

test('its requests about itself stay light', () => {
  expect(atOnce(owner, '/v1/check', { scope: ['READ:crm'] })).toBe(64);
  expect(atOnce(owner, '/v1/agents/me/salt')).toBe(64);
});

test('a batch that names many agents counts as a list', () => {
  expect(atOnce(randomUUID(), '/access/v1/evaluations', { evaluations: Array(17).fill(about(light)) })).toBe(
    2,
  );
});

test.each([
  ['/access/v1/evaluation', { ...about(heavy), agent_id: light, proof: '' }],
  ['/v1/tuples', { tuple_data: { agent_id: heavy } }],
  [
    '/oauth/introspect',
    { token: `e30.${Buffer.from(JSON.stringify({ agent_id: heavy })).toString('base64url')}.x` },
  ],
])('the subject of a request to %s is the agent that the route will read', (url, body) => {
  expect(subjectOfRequest(requestTo(url, body))).toBe(heavy);
});
