"""A LangBot plugin. Without one, LangBot has no knowledge engine, runner or tool."""

from langbot_plugin.api.definition.components.knowledge_engine.engine import KnowledgeEngine
from langbot_plugin.api.definition.components.runner.runner import Runner
from langbot_plugin.api.definition.components.tool.tool import Tool
from langbot_plugin.api.definition.plugin import BasePlugin
from langbot_plugin.api.entities.builtin.provider.message import ContentElement, Message
from langbot_plugin.api.entities.builtin.rag.context import RetrievalResponse, RetrievalResultEntry
from langbot_plugin.api.entities.builtin.rag.models import DocumentStatus, IngestionResult
from langbot_plugin.api.entities.builtin.runner import RunnerResult

texts = {}


class StandIn(BasePlugin):
    pass


class Whole(KnowledgeEngine):
    @classmethod
    def get_capabilities(cls):
        return ["doc_ingestion"]

    async def ingest(self, context):
        file = context.file_object
        texts[file.metadata.document_id] = (await self.plugin.get_knowledge_file_stream(file.storage_path)).decode()
        return IngestionResult(document_id=file.metadata.document_id, status=DocumentStatus.COMPLETED, chunks_created=1)

    async def delete_document(self, kb_id, document_id):
        return texts.pop(document_id, None) is not None

    async def retrieve(self, context):
        found = [
            RetrievalResultEntry(id=name, content=[ContentElement.from_text(text)], metadata={}, distance=0)
            for name, text in texts.items()
            if context.query in text
        ]
        return RetrievalResponse(results=found, total_found=len(found))


class Echo(Runner):
    async def run(self, ctx):
        reply = Message(role="assistant", content=f"echo {ctx.input.to_text()}")
        yield RunnerResult.run_completed(run_id=ctx.run_id, message=reply, finish_reason="stop")


class Idle(Tool):
    async def call(self, params, session, query_id):
        return {}
