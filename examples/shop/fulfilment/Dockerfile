FROM python:3.13-slim
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY fulfilment fulfilment
USER nobody
CMD ["uvicorn", "fulfilment.main:app", "--host", "0.0.0.0"]
