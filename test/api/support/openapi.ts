import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { succeeding, type Answer, type Client } from '../../support/client.ts';

export function newAjv(): Ajv2020 {
  const ajv = new Ajv2020({ strict: false, allErrors: true });
  addFormats(ajv);
  return ajv;
}

/** Every route that a running Oracle publishes. */
export async function publishedRoutes(client: Client) {
  const { paths, components } = await succeeding(client.as(undefined).get('/openapi.json'));
  const ajv = newAjv().addSchema({ components }, 'api');
  const validators = new Map();
  const validatorOf = (schema) => {
    const source = JSON.stringify(schema).replaceAll('"#/', '"api#/');
    if (!validators.has(source)) validators.set(source, ajv.compile(JSON.parse(source)));
    return validators.get(source);
  };

  return Object.entries(paths).flatMap(([path, item]) =>
    Object.entries(item).map(([verb, operation]) => {
      const method = verb.toUpperCase();
      const example = operation.requestBody?.content['application/json']?.example;
      const queries = (operation.parameters ?? []).filter((parameter) => parameter.in === 'query');
      return {
        name: `${method} ${path}`,
        method,
        path,
        example,
        operationId: operation.operationId,
        callers: operation['x-callers'] as string[],
        takesBody: operation.requestBody !== undefined,
        queries: queries.map(({ name }) => name) as string[],
        requiredQueries: queries.filter(({ required }) => required).map(({ name }) => name) as string[],
        streams: 'text/event-stream' in (operation.responses[200]?.content ?? {}),
        call: (caller: Client, id: string, request = example): Promise<Answer> =>
          caller.send(method, path.replaceAll(/\{\w+\}/g, id), request && JSON.stringify(request)),
        allows: (body: unknown): boolean =>
          validatorOf(operation.requestBody.content['application/json'].schema)(body),
        /** How an answer departs from what is published for its status. */
        departures({ status, headers, body: answer }: Answer): unknown[] {
          const type = headers.get('content-type')!.split(';')[0];
          const schema = operation.responses[status < 400 ? status : 'default']?.content[type]?.schema;
          if (!schema) return [`${status} as ${type} is not published`];
          const validate = validatorOf(schema);
          return validate(answer) ? [] : validate.errors!;
        },
      };
    }),
  );
}
