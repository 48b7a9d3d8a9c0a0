import type { ModelCall } from '../../domain/records/model-call.ts';
import { recordTable } from './rows.ts';

export const modelCalls = recordTable<ModelCall>('ModelCall', {
  key: ['id'],
  fixed: { id: 'text', tenant: 'text', threadId: 'text', runId: 'text' },
  changing: {},
  defaults: { ownerId: null, hidden: false, rewritten: false, prefixChange: null, error: null },
});
