import type { INestApplication } from '@nestjs/common';
import { DocumentBuilder, SwaggerModule, type OpenAPIObject } from '@nestjs/swagger';
import { z } from 'zod';
import { Notice, WebhookPayload } from '#protocol/wire';
import { VERSION } from '../settings/package.ts';
import { prepareForms } from './openapi-forms.ts';

const GUIDE = `Who authorized this agent, for what purpose, and does that still hold?

**To stop a person's agents from this page:**

1. Press **Authorize** and paste the admin key under *bearer*.
2. Find the person with \`GET /v1/principals\`, giving part of their name as \`q\`.
3. List their agents with \`GET /v1/agents\`, giving their \`id\` as \`root_principal\`.
4. Send \`POST /v1/agents/{id}/revoke\`, with \`"dry_run": true\` first to see who is hit.
   \`POST /v1/principals/{id}/lockdown\` stops them all at once.
5. List the agents again to watch \`grace\` turn into \`suspended\`.

A *superior* of an agent is an admin, its root principal, the service that opened its chain, or an authorized ancestor.`;

const TAGS = {
  Principals: 'People, roles and services, with their grants and API keys.',
  Identity: 'The OpenID Connect issuers whose people may sign in.',
  Agents: 'Open a chain, spawn below it, and read the tree.',
  Intents: 'What an agent says it will do, the four checks, and the review queue.',
  Proofs: 'May this agent do this now?',
  OAuth: "Access tokens for an agent's calls, for resources that speak OAuth.",
  AuthZEN: 'The same question, for gateways that speak OpenID AuthZEN 1.0.',
  Actions: 'The gate that each tool call passes, and the budgets that it draws on.',
  Approvals: 'Contracts and single calls that wait for signatures.',
  Tasks: 'Evidence, verdicts and disputes, and the whole story of a task.',
  Federation: 'Agreements with other zones, and the agents that cross between them.',
  Receipts: 'One file that proves a call, a task or a tree, offline.',
  Cascades: 'Take authority away from an agent and all below it, or give it back.',
  Rules: 'What the zone will not have, whatever the four checks say.',
  Findings: 'Agents of one principal that together do what none could alone.',
  Ledger: 'The signed record, and live notices from it.',
  Webhooks: 'Signed alerts to your own systems, in the Standard Webhooks format.',
  Keys: "The Oracle's signing keys: publication, rotation and compromise.",
  Policy: 'Settings of the whole zone.',
  Operations: 'Health and metrics.',
};

export function describeApi(app: INestApplication): OpenAPIObject {
  const builder = new DocumentBuilder()
    .setOpenAPIVersion('3.1.0')
    .setTitle('Trust Oracle')
    .setVersion(VERSION)
    .setDescription(GUIDE)
    // Relative, so that the console works behind a proxy that adds a path.
    .addServer('.')
    .addSecurity('bearer', {
      type: 'http',
      scheme: 'bearer',
      description:
        "The admin key, an API key, a person's token, or the credential of an agent whose key the Oracle holds.",
    })
    .addSecurity('dpop', {
      type: 'apiKey',
      in: 'header',
      name: 'DPoP',
      description:
        'For an agent with its own key: an RFC 9449 proof, beside `Authorization: DPoP <credential>`.',
    });
  for (const [tag, description] of Object.entries(TAGS)) builder.addTag(tag, description);
  const document = SwaggerModule.createDocument(app, builder.build(), {
    autoTagControllers: false,
    operationIdFactory: (_controller, method) => method,
    standardSchemaConverter: (schema, { schemaType }) => toJsonSchema(schema as z.ZodType, schemaType),
  });
  for (const pushed of [Notice, WebhookPayload]) {
    Object.assign(document.components?.schemas ?? {}, toJsonSchema(pushed, 'output').components);
  }
  for (const item of Object.values(document.paths)) Object.values(item).forEach(labelProblems);
  prepareForms(document);
  return document;
}

export function serveApiConsole(app: INestApplication): void {
  SwaggerModule.setup('docs', app, () => describeApi(app), {
    jsonDocumentUrl: 'openapi.json',
    raw: ['json'],
    customSiteTitle: 'Trust Oracle API',
    // The bar loads other documents, and the one server is this one.
    customCss: '.topbar { display: none } .schemes-server-container { visibility: hidden }',
    // Left on, the validator badge would send this Oracle's address to a third party.
    swaggerOptions: {
      validatorUrl: null,
      tryItOutEnabled: true,
      defaultModelsExpandDepth: 0,
      defaultModelExpandDepth: 2,
    },
  });
}

/** OpenAPI 3.1 takes JSON Schema 2020-12 as it is. Nest's default would write the 3.0 dialect. */
function toJsonSchema(
  schema: z.ZodType,
  io: 'input' | 'output',
): { schema: object; components: Record<string, object> } {
  // Nested, a schema with an id becomes a reference to a component. Answers stay open to new members.
  const { properties, $defs } = z.toJSONSchema(z.object({ schema }), {
    io,
    override: ({ zodSchema, jsonSchema }) => {
      const { def } = zodSchema._zod;
      if (def.type === 'object' && !def.catchall) delete jsonSchema.additionalProperties;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.format) delete jsonSchema.pattern;
      delete jsonSchema.readOnly;
      // zod drops the `examples` of an input that is transformed.
      const examples = z.globalRegistry.get(zodSchema)?.examples;
      if (Array.isArray(examples)) jsonSchema.examples = examples;
    },
  });
  return { schema: properties?.schema as object, components: $defs ?? {} };
}

/** A route whose errors have another schema keeps plain JSON. */
function labelProblems(operation: {
  responses: Record<string, { content?: Record<string, { schema?: { $ref?: string } }> }>;
}): void {
  for (const response of Object.values(operation.responses)) {
    const json = response.content?.['application/json'];
    if (json?.schema?.$ref === '#/components/schemas/Problem') {
      response.content = { 'application/problem+json': json };
    }
  }
}
